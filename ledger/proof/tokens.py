"""RFC 3161 timestamp tokens: checking one, and reading its time."""

import os
from collections.abc import Sequence

from asn1crypto import cms, parser
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from rfc3161_client import TimeStampResponse, VerificationError, VerifierBuilder, decode_timestamp_response

from ledger.core import times
from ledger.core.errors import InvalidInput, LedgerError
from ledger.proof.checkpoint import Checkpoint, small_file

Roots = Sequence[x509.Certificate]

_MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    UnsupportedAlgorithm,
)


class BadToken(LedgerError):
    """Its message completes the words "the token"."""


def load_roots(path: str | os.PathLike[str]) -> Roots:
    """The certificates in a PEM file."""
    try:
        return x509.load_pem_x509_certificates(small_file(path))
    except ValueError:
        hint = "Give a PEM file of the authority's root certificate, from a source that you trust."
        raise InvalidInput(f"{path} holds no certificate.", hint) from None


def check(token: bytes, checkpoint: Checkpoint, roots: Roots | None, nonce: int | None = None) -> int:
    """The instant by which a token proves that the checkpoint existed.

    With no roots, the token is held to the certificates it carries: that shows it is whole, not who signed it.
    """
    try:
        response = _decode(token)
        carried = [x509.load_der_x509_certificate(data) for data in response.signed_data.certificates]
        if len({(each.issuer, each.serial_number) for each in carried}) < len(carried):
            raise BadToken("carries two certificates that claim to be one")
        verifier = VerifierBuilder(roots=list(carried if roots is None else roots), nonce=nonce).build()
        verifier.verify_message(response, str(checkpoint).encode())
        accuracy = response.tst_info.accuracy
        parts = (accuracy.seconds, accuracy.millis, accuracy.micros) if accuracy else ()
        margin = sum((part or 0) * unit for part, unit in zip(parts, (times.SECOND, 1000, 1), strict=False))
        # The library drops the fraction of a second.
        return min(times.micros(response.tst_info.gen_time) + times.SECOND + margin, times.NEVER)
    except VerificationError as error:
        raise BadToken(_why(str(error), trusting=roots is not None)) from None
    except _MALFORMED:
        raise BadToken("is not a well-formed RFC 3161 response") from None


def _why(failure: str, *, trusting: bool) -> str:
    if "Mismatch between messages" in failure:
        return "is for another checkpoint"
    if "Nonce" in failure:
        return "answers another request"
    if "certificate verify error" in failure and trusting:
        return "was not signed under a root that you trust"
    return f"does not verify ({failure[:100]})"


def _decode(token: bytes) -> TimeStampResponse:
    """The library wants the certificates in DER order, which OpenSSL does not keep. No signature covers their order."""
    status, *content = _children(token)
    if status[-1:] != b"\0" or not content:
        answer = decode_timestamp_response(parser.emit(0, 1, 16, status))
        if answer.status:
            raise BadToken(
                f"was refused (status {answer.status}: {' '.join(answer.status_string)[:200] or 'no reason'})"
            )
    info = cms.ContentInfo.load(b"".join(content), strict=True)
    carried = sorted({certificate.dump() for certificate in info["content"]["certificates"]})
    info["content"]["certificates"] = cms.CertificateSet.load(parser.emit(0, 1, 17, b"".join(carried)))
    return decode_timestamp_response(parser.emit(0, 1, 16, status + info.dump()))


def _children(sequence: bytes) -> list[bytes]:
    kind, _, tag, _, body, _ = parser.parse(sequence, strict=True)
    if (kind, tag) != (0, 16):
        raise ValueError("not a sequence")
    first = parser.peek(body)
    return [part for part in (body[:first], body[first:]) if part]
