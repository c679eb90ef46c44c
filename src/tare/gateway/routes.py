"""The variables that tell an app where its provider is, and those that hold its keys."""

import os
from collections.abc import Collection, Iterable
from typing import NamedTuple


class KnownProvider(NamedTuple):
    """A provider whose variables tare knows."""

    address: str
    """Where its clients go by default. Empty if each customer has an address, as on Azure."""
    variables: tuple[str, ...]
    """The variables that hold its address. One that is unset takes the value of the first."""
    keys: tuple[str, ...]


def _usual(address: str, name: str, *more_keys: str) -> KnownProvider:
    """A provider with the usual variables: LiteLLM reads NAME_API_BASE, and SDKs NAME_BASE_URL."""
    variables = f"{name}_API_BASE", f"{name}_BASE_URL"
    return KnownProvider(address, variables, (f"{name}_API_KEY", *more_keys))


MAIN_PROVIDERS = (
    KnownProvider(
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
        ("ANTHROPIC_API_KEY",),
    ),
    KnownProvider(
        "https://api.openai.com/v1", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), ("OPENAI_API_KEY",)
    ),
    KnownProvider(
        "https://generativelanguage.googleapis.com/v1beta",
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
)
"""Their own SDKs read the first variable, so tare sees their traffic unless an address is fixed."""
OTHER_PROVIDERS = (
    _usual("https://openrouter.ai/api/v1", "OPENROUTER", "OR_API_KEY"),
    _usual("https://api.deepseek.com/beta", "DEEPSEEK"),
    _usual("https://api.x.ai/v1", "XAI"),
    _usual("https://api.groq.com/openai/v1", "GROQ"),
    KnownProvider(
        "https://api.mistral.ai/v1",
        # LiteLLM's chat reads only the last, whether or not the model is on Azure.
        ("MISTRAL_API_BASE", "MISTRAL_BASE_URL", "MISTRAL_AZURE_API_BASE"),
        ("MISTRAL_API_KEY", "MISTRAL_AZURE_API_KEY"),
    ),
    _usual("https://api.cerebras.ai/v1", "CEREBRAS"),
    _usual("https://api.moonshot.ai/v1", "MOONSHOT"),
    _usual("https://api.perplexity.ai", "PERPLEXITY", "PERPLEXITYAI_API_KEY"),
    _usual("https://api.deepinfra.com/v1/openai", "DEEPINFRA"),
    _usual("https://api.fireworks.ai/inference/v1", "FIREWORKS", "FIREWORKS_AI_API_KEY"),
    KnownProvider(
        "https://api.together.ai/v1",
        ("TOGETHER_AI_API_BASE", "TOGETHER_API_BASE", "TOGETHER_BASE_URL"),
        ("TOGETHER_API_KEY", "TOGETHERAI_API_KEY", "TOGETHER_AI_API_KEY"),
    ),
    KnownProvider("", ("AZURE_OPENAI_ENDPOINT",), ("AZURE_OPENAI_API_KEY",)),
    KnownProvider("", ("AZURE_API_BASE",), ("AZURE_API_KEY",)),
    KnownProvider("", ("AZURE_AI_API_BASE",), ("AZURE_AI_API_KEY",)),
    KnownProvider("", ("ANTHROPIC_FOUNDRY_BASE_URL",), ("ANTHROPIC_FOUNDRY_API_KEY",)),
    KnownProvider("", ("LITELLM_PROXY_API_BASE",), ("LITELLM_PROXY_API_KEY",)),
    KnownProvider("", ("COHERE_API_BASE", "CO_API_URL"), ("COHERE_API_KEY", "CO_API_KEY")),
    KnownProvider("", ("VOYAGE_API_BASE",), ("VOYAGE_API_KEY",)),
    KnownProvider("", ("DASHSCOPE_API_BASE",), ("DASHSCOPE_API_KEY",)),
    KnownProvider("", ("ZAI_API_BASE",), ("ZAI_API_KEY",)),
    KnownProvider("", (), ("GOOGLE_GENERATIVE_AI_API_KEY",)),  # Vercel's SDK reads no address
    KnownProvider("", (), ("AI_GATEWAY_API_KEY",)),
    KnownProvider("", (), ("REPLICATE_API_TOKEN",)),
    KnownProvider("", (), ("AWS_BEARER_TOKEN_BEDROCK",)),
)
PROVIDERS = *MAIN_PROVIDERS, *OTHER_PROVIDERS
BASE_VARIABLES = {x.address: x.variables for x in PROVIDERS if x.address}
"""The variables that are always pointed at the gateway, by their provider's default address.

Other providers' are redirected only if they are set, since apps take a set variable as a choice.
"""
TOKENS = (
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_AD_TOKEN",
)
"""Clients prefer these to a key, so a replay removes them."""
DUMMY_KEY = "tare-replay-needs-no-key"


def variables_in_use() -> list[str]:
    """The address variables that the user has set for providers with no default address."""
    names = (name for x in PROVIDERS if not x.address for name in x.variables)
    return [name for name in names if os.environ.get(name, "").strip()]


def key_variables(routes: Iterable[str] = ()) -> list[str]:
    """The key variables of every known provider, and ACME_API_KEY for a route ACME_BASE_URL."""
    endings = "_API_BASE", "_BASE_URL", "_API_URL", "_ENDPOINT", "_URL"
    known = {name for x in PROVIDERS for name in x.variables}
    stems = (
        next((name.removesuffix(x) for x in endings if name.endswith(x)), name)
        for name in routes
        if name not in known
    )
    return [*(key for x in PROVIDERS for key in x.keys), *(f"{stem}_API_KEY" for stem in stems)]


def unseen_keys(used_variables: Collection[str], sent_keys: Collection[str]) -> list[str]:
    """The providers' keys that are set, though no request through the gateway used them."""
    return [
        key
        for provider in OTHER_PROVIDERS
        if not any(name in used_variables for name in provider.variables)
        for key in provider.keys
        if (value := os.environ.get(key, "").strip()) and value not in sent_keys
    ]
