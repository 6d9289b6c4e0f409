"""Where the server listens, and how much a client may ask of it."""

from dataclasses import dataclass

from sumtk.core.options import option


@dataclass(frozen=True)
class Address:
    host: str = option("127.0.0.1", "The address to listen on. 0.0.0.0 lets other machines in, and needs a token.")
    port: int = option(8000, "The port to listen on; 0 takes any free one.", min=0, max=65_535)
    public: bool = option(False, "Let other machines in with no token.")


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int = option(1_000_000, "Most bytes in a request's body, unless it is an upload.", min=1)
    max_texts: int = option(128, "Most texts in a request.", min=1)
    max_text_chars: int = option(200_000, "Most characters in one text.", min=1)
    max_beam: int = option(16, "The highest beam or nbest that a request may ask for.", min=1)
    max_summary_len: int = option(512, "The highest min_len or max_len that a request may ask for.", min=1)
    max_upload_bytes: int = option(50_000_000, "Most bytes in an uploaded file.", min=1)
    max_document_chars: int = option(2_000_000, "Most characters in the text of an uploaded file.", min=1)
    max_uploads: int = option(4, "Most uploads in hand at once. Further ones get a 503.", min=1)
    max_summary_chars: int = option(20_000, "Most characters in a summary that is to be checked.", min=1)
    max_queue: int = option(1024, "Most texts that may wait for the model. Further requests get a 503.", min=1)
