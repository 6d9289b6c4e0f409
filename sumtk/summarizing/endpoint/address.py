"""Where requests go, and the key that goes with them. Neither is ever shown whole."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, urlsplit

from sumtk.core.errors import SumtkError

KEY_VARIABLE = "SUMTK_API_KEY"
_EXAMPLE = "http://localhost:11434/v1"
_SHORTEST_SECRET = 8  # a shorter key is a placeholder such as "ollama", which may well be a word of a summary


@dataclass(frozen=True)
class Address:
    parts: SplitResult = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "Address":
        """A refusal does not repeat the address, which may hold a secret."""
        try:
            parts = urlsplit(url.strip())
            is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_whole = False
        if not is_whole or not url.strip().isprintable() or " " in url.strip():
            raise SumtkError(f"--endpoint must be an address that starts with http:// or https://, such as {_EXAMPLE}.")
        asked = {name for name, _ in parse_qsl(parts.query, keep_blank_values=True)}
        if "@" in parts.netloc or parts.fragment or asked - {"api-version"}:
            raise SumtkError(
                "--endpoint must hold no user, password or key, and no parameter but api-version. "
                f"Put the key in the variable {KEY_VARIABLE}."
            )
        path = parts.path.rstrip("/")
        return cls(parts._replace(path=path.removesuffix("/chat/completions") if path else "/v1"))

    def __str__(self) -> str:
        """Without the path, in which some gateways have a token."""
        return f"{self.parts.scheme}://{self.parts.netloc}"

    def url(self, route: str) -> str:
        return self.parts._replace(path=f"{self.parts.path}/{route}").geturl()

    def own_url(self, route: str) -> str:
        """A route of the server's own interface, which lies beside its /v1."""
        return self.parts._replace(path=f"{self.parts.path.removesuffix('/v1')}/{route}").geturl()

    @property
    def is_local(self) -> bool:
        host = self.parts.hostname or ""
        try:
            number = ipaddress.ip_address(host)
        except ValueError:
            return host.rstrip(".").rpartition(".")[2] == "localhost"
        return number.is_loopback or number.is_unspecified

    @property
    def may_use_proxy(self) -> bool:
        """A proxy passes https on unread. It would read the text and the key of plain http."""
        return self.parts.scheme == "https" and not self.is_local


def read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", key):
        raise SumtkError(f"{KEY_VARIABLE} goes in an HTTP header, so must be ASCII letters, digits and signs.")
    return key


def without_key(reply: str, key: str) -> str:
    return reply.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else reply


def without_secrets(complaint: str, key: str, address: Address) -> str:
    """A server may echo the path, and the key whole, escaped, or with stars for its middle."""
    if key:
        ends = {key[:_SHORTEST_SECRET], key[-_SHORTEST_SECRET:]}
        complaint = " ".join(
            "[key]" if "***" in word or any(end in word for end in ends) else word for word in complaint.split()
        )
    for segment in address.parts.path.split("/"):
        if len(segment) >= _SHORTEST_SECRET:
            complaint = complaint.replace(segment, "[path]")
    return complaint
