"""OpenAI's chat messages: what they hold beside `content`."""

from gate.inputs.nodes import Node
from gate.inputs.transcript import PartReader, Transcript, text_under

BODY_KEYS = ("content", "tool_calls", "function_call", "refusal", "audio")
PARTS: dict[str, PartReader] = {"text": text_under("text", "content"), "refusal": text_under("refusal")}
MEDIA = frozenset(("image_url", "input_audio", "file"))


def read_rest(transcript: Transcript, message: Node) -> None:
    transcript.say("assistant", message["refusal"])
    # Gateways that return pictures in this format put them under `images`.
    for key in ("audio", "images"):
        if message[key].value:
            transcript.unreadable("assistant", key, message[key])
    for call in (*message["tool_calls"].each(), *message["function_call"].each()):
        body = call["function"] or call["custom"] or call
        transcript.call(body["name"], body["arguments"] or body["input"] or body["args"], call["id"])


def candidates(completion: Node) -> list[Node]:
    """Return the message of each of a completion's choices."""
    return [choice["message"] or choice["text"] for choice in completion["choices"]]
