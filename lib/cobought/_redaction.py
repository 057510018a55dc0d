"""Remove credentials from text that is stored, printed or logged."""

import re
from collections.abc import Mapping

REDACTED = "***"
MIN_SECRET_LENGTH = 6  # a shorter value, such as "true", would also match unrelated text

_SECRET_SIGN = re.compile(
    r"secret|passw|pwd|token|credential|authorization|key(?!tab)|sas(?!l)", re.IGNORECASE
)
_USER_INFO = re.compile(
    r"""
    # A secret key may contain slashes. S3 has no ports, so there it may also start like one.
    (?: (?<=s3://) | (?<=s3[an]://) ) [^\s/:@]* : [^\s@]* (?=@)
    | (?<=://) [^\s/:@]* : (?!\d*/) [^\s@]* (?:@[^\s/@]*)* (?=@)
    # In Azure's schemes, a single word before "@" is a container.
    | (?<=://) (?<!abfs://) (?<!abfss://) (?<!wasb://) (?<!wasbs://) [^\s/:@]+ (?=@)
    """,
    re.VERBOSE,
)
# Outside HTTP, a "?" without a parameter after it is a wildcard.
# U+FDD1 ends an option placeholder.
_URI_PARAMETERS = re.compile(r"(https?://[^\s?]*\?|://[^\s?;]*[?;](?=[\w.-]+=))[^\s\"'\ufdd1]*")


def redact_uris(text: str) -> str:
    """Replace the user information and the parameters of every URI in `text`."""
    return _URI_PARAMETERS.sub(rf"\1{REDACTED}", _USER_INFO.sub(REDACTED, text))


def is_secret_setting(name: str, value: str) -> bool:
    """Whether the name or the value of a Spark setting suggests that it holds a credential."""
    return bool(_SECRET_SIGN.search(f"{name} {value}"))


def redact_secrets(text: str, spark_settings: Mapping[str, str]) -> str:
    """Replace credentials in URIs, and the values of the secret ones among `spark_settings`."""
    for name, value in spark_settings.items():
        if is_secret_setting(name, value) and len(value) >= MIN_SECRET_LENGTH:
            text = text.replace(value, REDACTED)
    return redact_uris(text)
