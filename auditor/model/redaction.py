"""Redacted text. The patterns are in the client, which applies them in the agent's process too."""

from collections.abc import Mapping

from auditor.client.credentials import HIDDEN, holds_secret, id_without_secrets, without_secrets

__all__ = ["HIDDEN", "hidden_params", "holds_secret", "id_without_secrets", "without_secrets"]


def hidden_params(params: Mapping[str, str]) -> list[str]:
    """The names of the parameters from which a credential has been taken out."""
    return [name for name, value in params.items() if HIDDEN in value.lower()]
