"""A stream's address, with a login that is kept out of sight."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from streamfuse.capture.tls_trust import Trust
from streamfuse.config.streams import LoginSettings
from streamfuse.errors import InputError
from streamfuse.redaction import redact

PASSWORD_VARIABLE = "STREAMFUSE_PASSWORD"
_LONGEST_SECRET = 4096


class Address:
    """`name` may be shown. `url` holds the password, and is for FFmpeg alone."""

    def __init__(self, text: str, login: LoginSettings, variable: str = PASSWORD_VARIABLE) -> None:
        scheme, _, rest = text.strip().partition("://")
        credentials, _, place = rest.rpartition("@")
        self.scheme = scheme.lower()
        if "/" in credentials:
            raise InputError(
                f"In one {self.scheme}:// address it is unclear where the password ends. Write a "
                f"/ in a password as %2F and an @ in a path as %40, or put it in {variable}."
            )
        self.name = redact(f"{self.scheme}://{place}")
        _check_place(place, self.scheme)
        user, colon, password = map(unquote, credentials.partition(":"))
        user = user or login.user or ""
        home = "the address"
        if not colon or login.password_file or login.password_env:
            password = _password(login, variable)
            home = "its password_file" if login.password_file else login.password_env or variable
        if not user and (login.password_file or login.password_env):
            raise InputError(f"{self.name} has a password but no user. Add USER@ before the host.")
        prefix = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
        self.url = f"{self.scheme}://{prefix}{place}"
        self.login_remedy = _login_remedy(user, password, home, login.password_env or variable)
        """What to do if the login is refused."""
        self.is_encrypted = self.scheme in ("rtsps", "https")
        self.trust = Trust(login)

    def refusal(self) -> InputError:
        return InputError(f"{self.name} refused the user name or password. {self.login_remedy}")


def _login_remedy(user: str, password: str, home: str, variable: str) -> str:
    if user and password:
        return f"Check the user name, and the password in {home}."
    place = f"{variable} or a password_file"
    if user:
        return f"No password was given. Put it in {place}."
    return f"Put USER@ before the host, and the password in {place}."


def _check_place(place: str, scheme: str) -> None:
    try:
        parts = urlsplit(f"//{place}")
        is_sound = bool(parts.hostname) and parts.port != 0 and not re.search(r"[\0- ]", place)
    except ValueError:
        is_sound = False
    if not is_sound:  # It is not repeated: what stands in the port's place may be a password.
        raise InputError(
            f"One {scheme}:// address is malformed. Write it as {scheme}://USER@HOST:PORT/PATH, "
            "with no spaces."
        )


def _password(login: LoginSettings, variable: str) -> str:
    if login.password_file:
        return read_secret(Path(login.password_file))
    if login.password_env and login.password_env not in os.environ:
        raise InputError(
            "The variable that password_env names is not set. Set it, and check that the key "
            "holds a variable's name, not the password."
        )
    return os.environ.get(login.password_env or variable, "")


def read_secret(path: Path) -> str:
    """The first line of a file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            secret = file.readline(_LONGEST_SECRET).rstrip("\n")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not secret.strip():
        raise InputError(f"{path} is empty. Put the secret on its first line.")
    return secret
