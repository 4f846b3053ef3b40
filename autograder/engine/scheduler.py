"""Connects to a Dask scheduler, or says plainly why not. Dask is an optional extra."""

import ipaddress
import logging
import socket
import warnings
from typing import Any
from urllib.parse import urlsplit

from autograder.errors import Refusal

CONNECT_SECONDS = 10


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def endpoint(address: str, require_encryption: bool | None) -> tuple[str, int]:
    """The host and port. Unless Dask is told otherwise, plain text is only for this machine."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port
        if not (host and port and parts.scheme in ("tcp", "tls")):
            raise ValueError
    except ValueError:
        raise Refusal(
            f"{address!r} is not a scheduler's address. Write it as tls://HOST:PORT."
        ) from None
    if require_encryption is None:
        require_encryption = not _is_this_machine(host)
    if parts.scheme == "tcp" and require_encryption:
        raise Refusal(
            f"{address} would carry checks and students' work unencrypted. Use tls://, or on a "
            "network that you trust set DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=False."
        )
    return host, port


def _check_certificates(address: str, security: Any) -> None:
    if address.startswith("tls://") and not (security.tls_ca_file and security.tls_client_cert):
        raise Refusal(
            f"{address} needs ca-file and client.cert under distributed.comm.tls "
            "in Dask's configuration."
        )
    try:
        security.get_connection_args("client")
    except OSError as error:
        raise Refusal(
            f"The TLS files in Dask's configuration cannot be used: {error.strerror}."
        ) from None


def connect(address: str) -> Any:
    try:
        import dask
        import distributed
    except ImportError:
        raise Refusal(
            "--scheduler needs Dask. In Set 16's folder, run: pip install '.[dask]'"
        ) from None
    # It logs a traceback for what it also raises.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", category=distributed.versions.VersionMismatchWarning)
    warnings.filterwarnings("ignore", "Sending large graph")

    place = endpoint(address, dask.config.get("distributed.comm.require-encryption"))
    security = distributed.Security()
    _check_certificates(address, security)
    try:
        socket.create_connection(place, CONNECT_SECONDS).close()  # Dask would hide the cause.
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refusal(f"The scheduler at {address} cannot be reached: {cause}.") from None
    try:
        return distributed.Client(
            address, timeout=CONNECT_SECONDS, security=security, set_as_default=False
        )
    except Exception:
        raise Refusal(
            f"{address} does not answer as a Dask scheduler. Check the port, tcp:// or tls://, "
            "the certificates, and that its Dask is the same version."
        ) from None
