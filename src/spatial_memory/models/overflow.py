"""Signs that a server dropped part of a prompt to fit its context, and answered all the same."""

from spatial_memory.models.notices import Notices
from spatial_memory.models.providers import Provider
from spatial_memory.values import CallFailed, Request

_SMALLEST_CONTEXT = 2048
_OLLAMA_CONTEXT = 4096  # its default on a GPU under 24 GiB
_OLLAMA_IMAGE_TOKENS = 768  # its guess, when it decides what to drop
_FEWEST_IMAGE_TOKENS = 16
_ADVICE = "Raise the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama)."


def check_prompt_was_read(provider: Provider, request: Request, prompt_tokens: int, notices: Notices) -> None:
    text, images = f"{request.system} {request.text}", len(request.images)
    words = len(text.split())
    most = max(1.5 * words, len(text) / 3) + _OLLAMA_IMAGE_TOKENS * images
    if most < _SMALLEST_CONTEXT:
        return
    if 0 < prompt_tokens < words + _FEWEST_IMAGE_TOKENS * images:
        evidence = f"The server counted only {prompt_tokens} tokens in a prompt of {words} words and {images} image(s)"
        notices.warn("cut prompt", f"{evidence}, so it may have dropped part of it to fit its context. {_ADVICE}")
        # Other servers refuse a long prompt, and their low count more likely leaves out cached tokens.
        if provider.cuts_prompts:
            raise CallFailed(f"{evidence}, so it dropped part of it. {_ADVICE}")
    elif provider.cuts_prompts and most > _OLLAMA_CONTEXT >= prompt_tokens:
        notices.warn(
            "long prompt",
            f"A prompt may need {most:.0f} tokens. Ollama's default context can be as small as {_OLLAMA_CONTEXT}, "
            f"and it drops the images that do not fit without a word. {_ADVICE}",
        )
