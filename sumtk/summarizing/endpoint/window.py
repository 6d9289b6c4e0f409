"""Asking a server which models it has, and how many tokens one holds: the prompt and the reply together."""

from typing import Any

from sumtk.summarizing.endpoint.answers import at, count_at
from sumtk.summarizing.endpoint.client import FEW_TOKENS, GREETING, Server, Session

# In the list of models: vLLM's, OpenRouter's and Groq's. llama.cpp's n_ctx_train is not what the server was given.
_KEYS = ("max_model_len", "context_length", "context_window")


async def listed_models(session: Session, server: Server) -> list[Any]:
    return _list(await session.get(server.address.url("models")), "data")


async def learn_window(session: Session, server: Server, listed: list[Any]) -> int | None:
    own = next((entry for entry in listed if at(entry, "id") == server.model), None)
    if stated := next((found for key in _KEYS if (found := count_at(own, key))), None):
        return stated
    if at(listed, 0, "owned_by") == "llamacpp":
        properties = await session.get(server.address.own_url("props"))
        return count_at(own, "meta", "n_ctx") or count_at(properties, "default_generation_settings", "n_ctx")
    return await _of_ollama(session, server)


async def _of_ollama(session: Session, server: Server) -> int | None:
    """Ollama chooses the window when it loads a model, and it is often far below the model's own."""
    url = server.address.own_url("api/ps")
    loaded = await session.get(url)
    if not isinstance(at(loaded, "models"), list):
        return None
    await session.chat(GREETING, FEW_TOKENS, {})  # another program may have had it loaded with another window
    names = (server.model.lower(), f"{server.model.lower()}:latest")
    entries = _list(await session.get(url), "models")
    return next((count_at(each, "context_length") for each in entries if str(at(each, "name")).lower() in names), None)


def _list(content: Any, key: str) -> list[Any]:
    found = at(content, key)
    return found if isinstance(found, list) else []
