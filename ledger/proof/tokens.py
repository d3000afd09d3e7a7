"""Check an RFC 3161 timestamp token, and read the time that it proves.

Given roots, rfc3161-client checks the signature and the chain together. It cannot check a signature alone, and most
authorities leave their root out of a token, so without roots the signature is checked here. Nor can it check an
RSA-PSS signature, so such a token is always checked here, and its chain by cryptography's path validation.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, cast

from asn1crypto import cms, core, parser, tsp
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID
from rfc3161_client import TimeStampResponse, VerificationError, VerifierBuilder, decode_timestamp_response

from ledger.core import times
from ledger.errors import InvalidInput, LedgerError
from ledger.proof.checkpoint import Checkpoint, read_small_file

Roots = Sequence[x509.Certificate]

_GRANTED, _GRANTED_WITH_MODS = 0, 1
_SEQUENCE, _SET = 16, 17  # ASN.1 tags
_PSS = "rsassa_pss"

# Keyed by asn1crypto's names. A signature may use any of them, but a checkpoint's hash must resist collisions.
_HASHES: dict[str, hashes.HashAlgorithm] = {
    "sha1": hashes.SHA1(),
    "sha224": hashes.SHA224(),
    "sha256": hashes.SHA256(),
    "sha384": hashes.SHA384(),
    "sha512": hashes.SHA512(),
    "sha3_256": hashes.SHA3_256(),
    "sha3_384": hashes.SHA3_384(),
    "sha3_512": hashes.SHA3_512(),
}
_CHECKPOINT_HASHES = ("sha256", "sha384", "sha512")

_PARSE_ERRORS = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    AttributeError,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
    UnsupportedAlgorithm,
)


class BadToken(LedgerError):
    """A token failed a check. The message completes a sentence that starts with "The token"."""


def load_roots(path: str | os.PathLike[str]) -> Roots:
    """Read the trusted certificates from a PEM file, or one certificate from a DER file."""
    data = read_small_file(path)
    try:
        if b"-----BEGIN" in data:
            return x509.load_pem_x509_certificates(data)
        return [x509.load_der_x509_certificate(data)]
    except ValueError:
        hint = "Give a PEM file of the authority's root certificate, from a source that you trust."
        raise InvalidInput(f"{path} holds no certificate.", hint) from None


def check(token: bytes, checkpoint: Checkpoint, roots: Roots | None, nonce: int | None = None) -> int:
    """Check a token, and return the instant, in microseconds, by which it proves that the checkpoint existed.

    With `roots`, the signer's chain must lead to one of them. Without, the check shows that the token is undamaged,
    but not who signed it. Certificates are judged at the token's own time, so a token outlives them. `nonce` is that
    of the request, if the token has just been fetched. Raises `BadToken` if any check fails.
    """
    message = str(checkpoint).encode()
    try:
        parsed = _parse(token)
        if nonce is not None and parsed.response.tst_info.nonce != nonce:
            raise BadToken("answers another request")
        if roots is None:
            _check_without_roots(parsed, message)
        elif parsed.scheme == _PSS:
            _check_without_roots(parsed, message)
            _check_path(parsed, roots)
        else:
            _check_with_roots(parsed, message, roots)
        return _proven_time(parsed.response)
    except _PARSE_ERRORS:
        raise BadToken("is not a well-formed RFC 3161 response") from None


class _Response(core.Sequence):  # type: ignore[misc]
    """RFC 3161's TimeStampResp. asn1crypto's own class cannot read a refusal, which has no token."""

    _fields: ClassVar = [("status", tsp.PKIStatusInfo), ("token", cms.ContentInfo, {"optional": True})]


@dataclass(frozen=True)
class _ParsedToken:
    """A granted response, with the parts of its CMS signature (RFC 5652) that rfc3161-client does not expose."""

    response: TimeStampResponse
    certificates: list[x509.Certificate]
    signer: x509.Certificate

    @cached_property
    def _signed_data(self) -> cms.SignedData:
        return cms.ContentInfo.load(self.response.time_stamp_token())["content"]

    @property
    def signer_info(self) -> cms.SignerInfo:
        """The signature, its algorithms and the attributes that it covers."""
        return self._signed_data["signer_infos"][0]

    @property
    def scheme(self) -> str:
        """The name of the signature's algorithm."""
        return str(self.signer_info["signature_algorithm"]["algorithm"].native)

    @property
    def content(self) -> bytes:
        """The encoded TSTInfo: the time, the nonce and the hash of what was stamped."""
        return bytes(self._signed_data["encap_content_info"]["content"])

    def signed_attribute(self, name: str) -> core.Asn1Value | None:
        """Return the value of a signed attribute, or None if the token has no such attribute."""
        attributes = self.signer_info["signed_attrs"]
        return next((attribute["values"][0] for attribute in attributes if attribute["type"].native == name), None)


def _parse(token: bytes) -> _ParsedToken:
    """Decode a response, and find its one signer among the certificates that it carries."""
    response = decode_timestamp_response(_normalize(token))
    certificates = [x509.load_der_x509_certificate(data) for data in response.signed_data.certificates]
    by_id = {(certificate.issuer, certificate.serial_number): certificate for certificate in certificates}
    if len(by_id) < len(certificates):
        raise BadToken("carries two certificates that claim to be one")
    (signer_id,) = response.signed_data.signer_infos
    signer = by_id.get((signer_id.issuer, signer_id.serial_number))
    if signer is None:
        raise BadToken("does not carry its signer's certificate")
    return _ParsedToken(response, certificates, signer)


def _normalize(token: bytes) -> bytes:
    """Rewrite the unsigned parts of a granted response into the one form that rfc3161-client accepts.

    The status becomes plain "granted". The certificates are put in DER order, without repeats and without attribute
    certificates. A refusal raises `BadToken`.
    """
    response = _Response.load(token, strict=True)
    status = int(response["status"]["status"])
    if status not in (_GRANTED, _GRANTED_WITH_MODS):
        reason = " ".join(response["status"]["status_string"].native or ())[:200]
        raise BadToken(f"was refused (status {status}: {reason or 'no reason'})")
    signed_data = response["token"]["content"]
    certificates = {
        _encode(_SEQUENCE, choice.chosen.contents)
        for choice in signed_data["certificates"]
        if choice.name == "certificate"
    }
    signed_data["certificates"] = cms.CertificateSet.load(_encode(_SET, b"".join(sorted(certificates))))
    response["status"] = {"status": _GRANTED}
    return bytes(response.dump())


def _encode(tag: int, contents: bytes) -> bytes:
    """Wrap encoded values in a DER SEQUENCE or SET, leaving their bytes as they are."""
    return bytes(parser.emit(class_=0, method=1, tag=tag, contents=contents))


def _check_with_roots(parsed: _ParsedToken, message: bytes, roots: Roots) -> None:
    """Check the token, and that at its time the signer's chain led through the carried certificates to a root."""
    try:
        VerifierBuilder(roots=list(roots)).build().verify_message(parsed.response, message)
    except VerificationError as error:
        _check_without_roots(parsed, message)  # If the fault is in the token itself, this names it more clearly.
        if chain_fault := re.search(r"Verify error: ?([\w -]+)", str(error)):
            raise _untrusted(chain_fault[1]) from None
        raise BadToken(f"does not verify ({str(error)[:100]})") from None


def _check_path(parsed: _ParsedToken, roots: Roots) -> None:
    """Check that at the token's time the signer's chain led to a self-signed certificate among the roots."""
    anchors = [root for root in roots if root.subject == root.issuer]
    if not anchors:
        raise _untrusted("the file has no self-signed certificate")
    # The default policies are those of the web, which want a host's name and refuse the timestamping purpose.
    anything, either = verification.ExtensionPolicy.permit_all(), verification.Criticality.AGNOSTIC
    for_issuers = anything.require_present(x509.BasicConstraints, either, None)
    policy = verification.PolicyBuilder().extension_policies(
        ca_policy=for_issuers.may_be_present(x509.KeyUsage, either, _require_certifying_key),
        ee_policy=anything.may_be_present(x509.KeyUsage, either, _require_signing_key),
    )
    verifier = policy.store(verification.Store(anchors)).time(parsed.response.tst_info.gen_time).build_client_verifier()
    try:
        verifier.verify(parsed.signer, [*parsed.certificates, *roots])
    except verification.VerificationError as error:
        raise _untrusted(str(error).partition(" (encountered")[0].rpartition(": ")[2][:100]) from None


def _require_certifying_key(_policy: object, _certificate: object, usage: x509.KeyUsage | None) -> None:
    if usage and not usage.key_cert_sign:
        raise ValueError("an issuer's key is not for signing certificates")


def _require_signing_key(_policy: object, _certificate: object, usage: x509.KeyUsage | None) -> None:
    if usage and not (usage.digital_signature or usage.content_commitment):
        raise ValueError("the signer's key is not for signing")


def _untrusted(reason: str) -> BadToken:
    return BadToken(f"was not signed under a root that you trust ({reason})")


def _check_without_roots(parsed: _ParsedToken, message: bytes) -> None:
    """Check all that the token's own certificates can show."""
    _check_signature(parsed)
    _check_signer_is_the_one_named(parsed)
    _check_signer_may_stamp(parsed.signer, parsed.response.tst_info.gen_time)
    _check_carried_chain(parsed.signer, parsed.certificates)
    _check_stamped_message(parsed, message)


def _check_signature(parsed: _ParsedToken) -> None:
    """Check that the signer's key signed the attributes, and that they hold the content's hash (RFC 5652, 5.4)."""
    hash_name = parsed.signer_info["digest_algorithm"]["algorithm"].native
    signature = parsed.signer_info["signature"].native
    attributes = _encode(_SET, parsed.signer_info["signed_attrs"].contents)
    key, algorithm = parsed.signer.public_key(), _hash_algorithm(hash_name)
    try:
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(signature, attributes, _rsa_padding(parsed, hash_name), algorithm)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, attributes, ec.ECDSA(algorithm))
        elif parsed.signer.public_key_algorithm_oid == x509.PublicKeyAlgorithmOID.DSA:
            # cryptography warns on any mention of the DSA key class.
            cast(Any, key).verify(signature, attributes, algorithm)
        else:
            raise BadToken(f"uses a kind of signature that is not supported ({parsed.scheme})")
    except InvalidSignature:
        raise BadToken("is damaged: its signature does not match") from None
    signed_hash = parsed.signed_attribute("message_digest")
    if signed_hash is None or signed_hash.native != _digest(hash_name, parsed.content):
        raise BadToken("is damaged: its content is not what was signed")


def _rsa_padding(parsed: _ParsedToken, hash_name: str) -> padding.AsymmetricPadding:
    """Return the padding that an RSA signature states (RFC 4056, for PSS)."""
    if parsed.scheme != _PSS:
        return padding.PKCS1v15()
    stated = parsed.signer_info["signature_algorithm"]["parameters"].native
    mask, has_same_hash = stated["mask_gen_algorithm"], stated["hash_algorithm"]["algorithm"] == hash_name
    if not has_same_hash or mask["algorithm"] != "mgf1" or stated["trailer_field"] != "trailer_field_bc":
        raise BadToken("uses RSA-PSS parameters that are not supported")
    return padding.PSS(padding.MGF1(_hash_algorithm(mask["parameters"]["algorithm"])), stated["salt_length"])


def _check_signer_is_the_one_named(parsed: _ParsedToken) -> None:
    """Compare the signer's certificate with the hash of it that was signed (ESSCertID, version 1 or 2)."""
    for name in ("signing_certificate", "signing_certificate_v2"):
        if (attribute := parsed.signed_attribute(name)) is not None:
            named = attribute["certs"][0].native
            hash_name = named["hash_algorithm"]["algorithm"] if "hash_algorithm" in named else "sha1"
            if named["cert_hash"] != _digest(hash_name, parsed.signer.public_bytes(Encoding.DER)):
                raise BadToken("is damaged: its signer's certificate is not the one that the signature names")


def _check_signer_may_stamp(signer: x509.Certificate, signed_at: datetime) -> None:
    """Check that the certificate has the critical timestamping purpose (RFC 3161, 2.3), and was valid when used."""
    if not any(
        isinstance(extension.value, x509.ExtendedKeyUsage)
        and extension.critical
        and ExtendedKeyUsageOID.TIME_STAMPING in extension.value
        for extension in signer.extensions
    ):
        raise BadToken("was signed with a certificate that is not for timestamping")
    if not signer.not_valid_before_utc <= signed_at <= signer.not_valid_after_utc:
        raise BadToken("was signed with a certificate that was not valid at the time")


def _check_stamped_message(parsed: _ParsedToken, message: bytes) -> None:
    """Check that the token stamps the hash of this message."""
    imprint = tsp.TSTInfo.load(parsed.content)["message_imprint"]
    hash_name = imprint["hash_algorithm"]["algorithm"].native
    if hash_name not in _CHECKPOINT_HASHES:
        raise BadToken(f"stamps a kind of hash that is not accepted ({hash_name})")
    if imprint["hashed_message"].native != _digest(hash_name, message):
        raise BadToken("is for another checkpoint")


def _check_carried_chain(certificate: x509.Certificate, carried: list[x509.Certificate]) -> None:
    """Check each certificate's signature against its issuer, from this one upwards, as far as issuers are carried."""
    others = [other for other in carried if other != certificate]
    candidates = [other for other in others if other.subject == certificate.issuer]
    if not candidates or certificate.subject == certificate.issuer:
        return
    for issuer in candidates:
        try:
            certificate.verify_directly_issued_by(issuer)
        except InvalidSignature:
            continue
        except (ValueError, TypeError, UnsupportedAlgorithm):
            return  # An algorithm that cryptography cannot check, such as SHA-1, is no sign of damage.
        _check_carried_chain(issuer, others)
        return
    raise BadToken("is damaged: a certificate in it was not signed by its issuer")


def _proven_time(response: TimeStampResponse) -> int:
    """Return the token's time plus its stated accuracy, and one second for the fraction that the library drops."""
    latest = times.micros(response.tst_info.gen_time) + times.SECOND
    if accuracy := response.tst_info.accuracy:
        latest += (accuracy.seconds or 0) * times.SECOND + (accuracy.millis or 0) * 1000 + (accuracy.micros or 0)
    return min(latest, times.NEVER)


def _hash_algorithm(name: str) -> hashes.HashAlgorithm:
    """Return the hash algorithm that a token names."""
    if name not in _HASHES:
        raise BadToken(f"uses a kind of hash that is not supported ({name})")
    return _HASHES[name]


def _digest(hash_name: str, data: bytes) -> bytes:
    """Hash data with the algorithm that a token names."""
    hasher = hashes.Hash(_hash_algorithm(hash_name))
    hasher.update(data)
    return hasher.finalize()
