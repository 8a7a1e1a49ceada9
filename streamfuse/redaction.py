"""Keeping passwords out of anything that is shown or saved."""

import re

# A password may hold any character, so all is hidden up to the last @ before another address.
# Only a port, in an address that ends with no @, is not the start of one.
_AFTER_SCHEME = re.compile(
    r"(\b[a-z][a-z0-9+]+:/+[^\s:/]*:)(?!\d+(?:/[^\s@]*)?[.,:]?\s)(?:(?!\b[a-z]+://).)*@(?=[\w\[])",
    re.I | re.S,
)
_WITHOUT_SCHEME = re.compile(r"""((?:^|[\s'"(=/])[\w.-]{2,}:)[^\s/\\]\S*@(?=[\w\[])""")
SECRET_IN_ADDRESS = re.compile(
    r"([?&;/_]\w*(?:pass|passwd|password|passphrase|pwd|pw|token|key|auth|secret)=)[^&\s]+", re.I
)
# As in /user=a_password=b_channel=1_stream=0.sdp, where nothing else marks the password's end.
_STREAM_CHOICE = re.compile(
    r"(?:[_;/?,](?:channel|stream|subtype)=\d+)+(?:\.sdp)?\??\w*[.,:]?$", re.I
)


def stream_choice(value: str) -> str:
    """The end of a secret's value that only tells one camera of a recorder from another."""
    return found[0] if (found := _STREAM_CHOICE.search(value)) else ""


def redact(text: str) -> str:
    """Hide the passwords of all addresses in a text, however they were typed.

    >>> redact("Cannot open rtsp://admin:p@ss#1@camera/101.")
    'Cannot open rtsp://admin:***@camera/101.'
    """
    if "@" in text:
        text = _WITHOUT_SCHEME.sub(r"\1***@", _AFTER_SCHEME.sub(r"\1***@", text))
    return SECRET_IN_ADDRESS.sub(lambda match: f"{match[1]}***{stream_choice(match[0])}", text)
