"""Notices that a model's server dropped a part of the prompt and answered all the same, as Ollama does.

The only sign is the number of prompt tokens in `usage`. Ollama cuts a prompt to the size of its context, or to half of
that, give or take a few tokens. A prompt may also have that length by chance, so the caller asks again with `PADDING`
added: the number stays the same only if the server is cutting.
"""

PADDING = "\n" + " ".join(map(str, range(40)))
"""At least 40 tokens for any tokenizer."""
_SMALLEST_CONTEXT = 250
_SLACK = 4
_MOST_CHARACTERS_PER_TOKEN = 6
"""Prose has about four."""


def may_be_cut(prompt_tokens: int, characters: int) -> bool:
    if not _SMALLEST_CONTEXT <= prompt_tokens <= characters * 3:
        return False
    round_number = any((prompt_tokens + _SLACK) % unit <= 2 * _SLACK for unit in (1000, 1024))
    return round_number or characters > prompt_tokens * _MOST_CHARACTERS_PER_TOKEN


def is_cut(prompt_tokens: int, with_padding: int) -> bool:
    return abs(with_padding - prompt_tokens) <= _SLACK
