"""Settings: a flag, then the environment, then the project's `.env`, then the default."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import platformdirs
import tzlocal
from pydantic import (
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from stepwell.errors import ConfigurationError, did_you_mean
from stepwell.people import Role

LONGEST_APPROVAL_TIMEOUT = 10 * 365 * 86400
_PACKAGE = Path(__file__).resolve().parent
_UPLOAD = re.compile(r"(?:^|/)(uploads/[0-9a-f]{32}/[0-9a-f]{16}/[^/]+)$")
_POSTGRES = ("postgresql://", "postgres://")


def _local_zone() -> ZoneInfo:
    """A server's `Etc/UTC` is `UTC` to people."""
    zone = tzlocal.get_localzone()
    return ZoneInfo("UTC") if str(zone) == "Etc/UTC" else zone


class Settings(BaseSettings):
    """Each field is also the variable `STEPWELL_<NAME>`, except those that models' own clients already use."""

    model_config = SettingsConfigDict(
        env_prefix="STEPWELL_",
        env_ignore_empty=True,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
    )

    project: Path
    db: str = Field(default_factory=lambda known: _default_db(known["project"]), repr=False)
    data: Path = Field(default_factory=lambda known: known["project"] / "data")
    documents: Path = Field(default_factory=lambda known: known["project"] / "documents")
    tz: ZoneInfo = Field(default_factory=_local_zone)
    model: str | None = None
    embeddings: str | None = None
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL")
    anthropic_api_key: SecretStr | None = Field(default=None, validation_alias="ANTHROPIC_API_KEY")
    anthropic_base_url: str | None = Field(default=None, validation_alias="ANTHROPIC_BASE_URL")
    google_api_key: SecretStr | None = Field(default=None, validation_alias="GOOGLE_API_KEY")
    gemini_api_key: SecretStr | None = Field(default=None, validation_alias="GEMINI_API_KEY")
    google_gemini_base_url: str | None = Field(default=None, validation_alias="GOOGLE_GEMINI_BASE_URL")
    ollama_host: str | None = Field(default=None, validation_alias="OLLAMA_HOST")
    responses_api: bool | None = None
    max_reply_tokens: PositiveInt | None = None
    api_key: SecretStr | None = None
    proxy_user_header: str | None = None
    trusted_proxies: str = ""
    proxy_role: Role | None = None
    approval_timeout: float | None = Field(default=None, gt=0, le=LONGEST_APPROVAL_TIMEOUT)

    max_parallel: PositiveInt = 8
    max_steps: PositiveInt = 100
    max_elements: PositiveInt = 1000
    max_model_calls: PositiveInt = 25
    max_turn_tokens: PositiveInt = 1_000_000
    turn_timeout: PositiveFloat = 900
    step_timeout: PositiveFloat = 300
    model_timeout: PositiveFloat = 120
    provider_timeout: PositiveFloat = 2
    prompt_budget: int = Field(default=23_000, ge=3000)
    query_memory: ByteSize = ByteSize(2 * 10**9)

    url: str | None = None
    check_interval: float = Field(default=10, ge=0.1, le=3600)
    max_alerts: PositiveInt = 100
    max_schedules: PositiveInt = 20
    max_boards: PositiveInt = 20

    max_body_bytes: PositiveInt = 4 * 1024 * 1024
    max_upload_bytes: PositiveInt = 100 * 1024 * 1024
    max_waiting_turns: int = Field(default=32, ge=0)
    max_open_turns: PositiveInt = 256
    idle_timeout: PositiveInt = 75  # longer than clients and proxies keep theirs, so none posts into a closing one
    shutdown_timeout: float = Field(default=25, ge=0)

    _data_was_named: bool = PrivateAttr(default=False)  # by a flag or an argument, and not by the project
    _data_was_given: bool = PrivateAttr(default=False)
    _model_was_named: bool = PrivateAttr(default=False)

    @property
    def model_was_named(self) -> bool:
        return self._model_was_named

    @property
    def data_was_given(self) -> bool:
        """By a flag or an argument. The environment names it for every command alike."""
        return self._data_was_given

    def data_to_remember(self, remembered: str) -> str:
        return str(self.data) if self._data_was_named else remembered

    def on_thread(self, remembered: str, attached: str = "") -> "Settings":
        """A thread goes on with the data that was last named for it, unless other data is named now."""
        data = attached or ("" if self._data_was_named else remembered)
        return self.model_copy(update={"data": self.upload_here(data) or Path(data)}) if data else self

    def upload_here(self, path: str) -> Path | None:
        """Where this machine keeps an upload. None for any other path, and for a file that is where it was named."""
        found = _UPLOAD.search(path.replace("\\", "/"))
        return (
            self.folder_beside_db(found[1])
            if found and (not Path(path).is_absolute() or not Path(path).exists())
            else None
        )

    @property
    def has_database(self) -> bool:
        """False if opening it would make a new file."""
        return is_postgres(self.db) or Path(self.db).exists()

    def folder_beside_db(self, name: str) -> Path:
        has_no_file = is_postgres(self.db) or self.db == ":memory:"
        return (platformdirs.user_data_path("stepwell") if has_no_file else Path(self.db).parent) / name

    @field_validator("model")
    @classmethod
    def _none_means_no_model(cls, name: str | None) -> str | None:
        return None if name is None or name.strip().lower() in ("", "none") else name.strip()

    @field_validator("query_memory")
    @classmethod
    def _enough_for_a_query(cls, size: ByteSize) -> ByteSize:
        if size < 500 * 10**6:
            raise ValueError("write a size of at least 500MB, with its unit, such as 4GB")
        return size

    @field_validator("db", mode="before")
    @classmethod
    def _path_or_url(cls, value: object) -> str:
        text = str(value)
        if "://" in text and not is_postgres(text):
            raise ValueError("give the path of a SQLite file, or a postgresql:// URL")
        return text

    @field_validator("openai_base_url", "url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None and urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("it must start with http:// or https://")
        return url


def is_postgres(db: str) -> bool:
    return db.startswith(_POSTGRES)


def is_project(folder: Path) -> bool:
    return (folder / "registry.py").is_file() and (folder / "capabilities").is_dir()


def find_project(given: str | Path | None = None) -> Path:
    """The folder that was named, else the current one if it is a project, else the bundled application."""
    if named := given or os.environ.get("STEPWELL_PROJECT"):
        folder = Path(named).expanduser().resolve()
        if not (folder / "registry.py").is_file():
            raise ConfigurationError(
                f"{folder} is not a Stepwell project: it has no registry.py. Start one with `stepwell init DIR`."
            )
        return folder
    return Path.cwd() if is_project(Path.cwd()) else starter_folder()


def load_settings(project: Path, **flags: Any) -> Settings:
    """The settings of `project`. A flag that is None or empty counts as not given."""
    fields = Settings.model_fields
    for name in flags.keys() - fields.keys():
        raise ConfigurationError(f"There is no setting `{name}`.{did_you_mean(name, fields)}")
    given = {str(fields[name].validation_alias or name): v for name, v in flags.items() if v is not None and v != ""}
    env_file = project / ".env"
    try:
        settings = Settings(project=project, _env_file=env_file, **given)
    except UnicodeDecodeError:
        raise ConfigurationError(f"{env_file} is not UTF-8 text. Save it as UTF-8.") from None
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        name = str(problem["loc"][0])
        variable = name if name.isupper() else f"STEPWELL_{name.upper()}"
        raise ConfigurationError(f"{variable} is not valid: {problem['msg'].removeprefix('Value error, ')}.") from None

    def absolute(name: str, value: str | Path) -> Path:
        # A path in `.env` belongs to the project, so it must not move with the current folder.
        typed_here = name in given or os.environ.get(f"STEPWELL_{name.upper()}")
        return ((Path.cwd() if typed_here else project) / Path(value).expanduser()).resolve()

    paths: dict[str, Any] = {name: absolute(name, getattr(settings, name)) for name in ("data", "documents")}
    if not is_postgres(settings.db) and settings.db != ":memory:":
        paths["db"] = str(absolute("db", settings.db))
    if settings.embeddings and settings.embeddings.lower() != "none":
        paths["embeddings"] = str(absolute("embeddings", settings.embeddings))
    settings._data_was_given = "data" in given
    settings._data_was_named = "data" in given or bool(os.environ.get("STEPWELL_DATA"))
    settings._model_was_named = "model" in given or bool(os.environ.get("STEPWELL_MODEL"))
    return settings.model_copy(update=paths)


def environment_of(project: Path) -> dict[str, str]:
    """The environment, over the project's `.env`."""
    from dotenv import dotenv_values

    written = dotenv_values(project / ".env", encoding="utf-8-sig")
    return {name: value for name, value in [*written.items(), *os.environ.items()] if value}


def _default_db(project: Path) -> str:
    folder = platformdirs.user_data_path("stepwell") if _is_installed(project) else project / ".stepwell"
    return str(folder / "threads.db")


def is_upload(path: Path) -> bool:
    return bool(_UPLOAD.search(path.as_posix()))


def routines_folder(project: Path) -> Path:
    """Where a project's new routines go. Nothing is written into the installed package."""
    return (platformdirs.user_data_path("stepwell") if _is_installed(project) else project) / "routines"


def _is_installed(project: Path) -> bool:
    return project.is_relative_to(_PACKAGE)


def starter_folder() -> Path:
    """The bundled application: the copy inside the installed package or, in a checkout, the repository's root."""
    installed = _PACKAGE / "starter"
    return installed if installed.is_dir() else _PACKAGE.parents[1]
