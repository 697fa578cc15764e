def first(turn):
    assert turn.status == "answered", turn.answer
    return turn.answer.splitlines()[0].partition(" (still ")[0]
