"""CDP API keys and the check of the JWTs signed with them."""

import base64
import threading
import uuid
from dataclasses import dataclass, field

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519


@dataclass(frozen=True)
class Key:
    name: str
    algorithm: str
    secret: str = field(repr=False)
    private_key: object = field(repr=False)

    @property
    def environ(self):
        return {"COINBASE_API_KEY": self.name, "COINBASE_API_SECRET": self.secret}

    @property
    def key_file_json(self):
        return {"name" if self.algorithm == "ES256" else "id": self.name, "privateKey": self.secret}


def make_key(kind="ecdsa"):
    if kind == "ecdsa":
        private = ec.generate_private_key(ec.SECP256R1())
        name = f"organizations/{uuid.uuid4()}/apiKeys/{uuid.uuid4()}"
        secret = _pem(private, serialization.PrivateFormat.TraditionalOpenSSL)
        return Key(name, "ES256", secret, private)
    private = ed25519.Ed25519PrivateKey.generate()
    if kind == "ed25519":
        raw = private.private_bytes_raw() + private.public_key().public_bytes_raw()
        secret = base64.b64encode(raw).decode()
    elif kind == "ed25519-pem":
        secret = _pem(private, serialization.PrivateFormat.PKCS8)
    else:
        raise ValueError(f"unknown key kind {kind!r}")
    return Key(str(uuid.uuid4()), "EdDSA", secret, private)


def _pem(private, form):
    encoding, encryption = serialization.Encoding.PEM, serialization.NoEncryption()
    return private.private_bytes(encoding, form, encryption).decode()


class Keyring:
    def __init__(self):
        self._keys = {}
        self._nonces = set()
        self._lock = threading.Lock()

    def add(self, key):
        self._keys[key.name] = key.private_key.public_key(), key.algorithm

    def accepts(self, request):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer":
            return False
        try:
            header = jwt.get_unverified_header(token)
            if header.get("kid") not in self._keys:
                return False
            public_key, algorithm = self._keys[header["kid"]]
            claims = jwt.decode(
                token,
                public_key,
                algorithms=[algorithm],
                issuer="cdp",
                options={"require": ["sub", "iss", "nbf", "exp", "uri"]},
            )
        except jwt.InvalidTokenError:
            return False
        uri = f"{request.method} {request.headers.get('Host')}{request.path}"
        if claims["sub"] != header["kid"] or claims["uri"] != uri:
            return False
        return self._spend(header.get("nonce"))

    def _spend(self, nonce):
        with self._lock:
            if not nonce or not isinstance(nonce, str) or nonce in self._nonces:
                return False
            self._nonces.add(nonce)
            return True
