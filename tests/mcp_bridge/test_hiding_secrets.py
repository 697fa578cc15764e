import pytest

from stepwell.mcp.address import Address


@pytest.mark.parametrize(
    ("address", "said", "kept"),
    [
        (Address(env={"API_KEY": "abcd"}), {"abcd": ["is abcd"]}, {"[hidden]": ["is [hidden]"]}),
        (Address(env={"ANY": 'a"b/c-123456'}), 'a\\"b/c-123456 a%22b%2Fc-123456', "[hidden] [hidden]"),
        (Address(env={"DSN": "postgresql://ann:p%40ssw@db/x"}), "ann with p@ssw", "ann with [hidden]"),
        (Address(headers={"Authorization": "Bearer abcdef"}), "bad token abcdef", "bad token [hidden]"),
        (Address(url="http://127.0.0.1/mcp?v=2&key=abcdef"), "2 abcdef", "2 [hidden]"),
    ],
)
def test_a_secret_is_hidden_in_the_forms_that_servers_echo(address, said, kept):
    assert address.hide(said) == kept


def test_ordinary_settings_do_not_spoil_a_result(tmp_path):
    text = f"1 file of production in {tmp_path}"
    assert Address(env={"DEBUG": "1", "MODE": "production", "KEY_DIR": str(tmp_path)}).hide(text) == text
