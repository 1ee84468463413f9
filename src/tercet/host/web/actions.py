"""All that a page can ask for. No action takes a command, a path or an address."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tercet.client import ClientError
from tercet.host.questions import CallQuestions
from tercet.host.skills import read_file
from tercet.host.transcript import Attachment, Prompt
from tercet.host.web import apps, shelf
from tercet.host.web.conversation import Conversation
from tercet.host.web.mentions import mentions
from tercet.host.web.workbench import Workbench
from tercet.protocol import VERSIONS, Json


@dataclass(frozen=True)
class Scene:
    """What an action works on."""

    bench: Workbench
    chat: Conversation | None
    on_progress: Callable[[Any], object]

    @property
    def conversation(self) -> Conversation:
        if self.chat is None:
            raise ClientError("Chat needs a model. Start tercet ui with --model.")
        return self.chat


class Action(Struct, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    async def run(self, scene: Scene) -> Any:
        raise NotImplementedError


class Request(Action):
    server: str
    method: Literal["tools/call", "resources/read", "resources/list", "prompts/get", "completion/complete"]
    params: Json

    async def run(self, scene: Scene) -> Json:
        started, questions = perf_counter(), CallQuestions(self.server, scene.bench.ask)
        on_progress = scene.on_progress if self.method == "tools/call" else None
        result = await scene.bench.link(self.server).request(
            self.method, self.params, on_progress=on_progress, **questions.options
        )
        return {"result": result, "ms": (perf_counter() - started) * 1000, "declined": questions.is_declined}


class Search(Action):
    query: Annotated[str, Meta(max_length=2000)] = ""
    server: str | None = None
    start: Annotated[int, Meta(ge=0)] = 0
    size: Annotated[int, Meta(ge=1, le=500)] = 50

    async def run(self, scene: Scene) -> Json:
        links = [scene.bench.link(self.server)] if self.server else scene.bench.links.values()
        shelves = {link.name: link.shelf for link in links}
        return await shelf.search(shelves, self.query, self.start, self.size, scene.on_progress)


class Watch(Action):
    """Runs until it is cancelled. Its progress is the number of changes so far."""

    server: str
    uri: str

    async def run(self, scene: Scene) -> None:
        async with scene.bench.link(self.server).live().listen(self.uri) as updates:
            if not updates.accepted.get("resourceSubscriptions"):
                raise ClientError("The server offers no subscription to this resource.")
            scene.on_progress(changes := 0)
            async for _ in updates:
                scene.on_progress(changes := changes + 1)


class SkillFile(Action):
    """One file of a skill, checked against the skill's current entry."""

    server: str
    uri: str
    file: str

    async def run(self, scene: Scene) -> Json:
        client = scene.bench.link(self.server).live()
        content = await read_file(client, await client.get_skill(self.uri), self.file)
        body = {"text": content} if isinstance(content, str) else {"blob": content}
        return {"uri": self.file, **body}


class FollowApp(Action):
    """Runs until it is cancelled. Its progress is the app's page."""

    server: str
    uri: str

    async def run(self, scene: Scene) -> None:
        await apps.follow_page(scene.bench, scene.bench.link(self.server), self.uri, scene.on_progress)


class AppCall(Action):
    server: str
    frame: str
    name: str
    arguments: Json
    meta: Json

    async def run(self, scene: Scene) -> Json:
        link = scene.bench.link(self.server)
        return await apps.call_tool(scene.bench, link, self.frame, self.name, self.arguments, self.meta)


class AppLog(Action):
    server: str
    text: str

    async def run(self, scene: Scene) -> None:
        scene.bench.print(scene.bench.link(self.server).name, self.text, "app")


class AppContext(Action):
    """What the app of a call in the chat wants the model to know."""

    entry: int
    uri: str
    text: str

    async def run(self, scene: Scene) -> None:
        scene.conversation.set_app_context(self.entry, self.uri, self.text)


class Connect(Action):
    server: str
    version: str | None = None

    async def run(self, scene: Scene) -> None:
        if self.version not in (None, *VERSIONS):
            raise ClientError(f"The version must be one of {', '.join(VERSIONS)}.")
        scene.bench.link(self.server).connect(self.version)


class Answer(Action):
    question: int
    answer: Any

    async def run(self, scene: Scene) -> Json | None:
        return scene.bench.board.answer(self.question, self.answer)


class Lines(Action):
    log: Literal["wire", "output"]
    after: int

    async def run(self, scene: Scene) -> list[Json]:
        return (scene.bench.wire if self.log == "wire" else scene.bench.output).since(self.after)


class Body(Action):
    number: int

    async def run(self, scene: Scene) -> str | None:
        return scene.bench.wire.body(self.number)


class Send(Action):
    class Resource(Struct):
        server: str
        uri: str

    class Command(Struct):
        server: str
        name: str
        arguments: Json = msgspec.field(default_factory=dict)
        skill: str | None = None  # Its URI, if the command is no prompt.

    text: str = ""
    resources: list[Resource] = msgspec.field(default_factory=list)
    prompt: Command | None = None
    mentions: bool = True  # Off for an app's text, which must not attach another server's resources.

    async def run(self, scene: Scene) -> None:
        """All is fetched before anything is added, so a failure leaves the chat as it was."""
        chat = scene.conversation.chat
        wanted = [(each.server, each.uri) for each in self.resources]
        wanted += mentions(self.text, scene.bench.links.values()) if self.mentions else ()
        inputs: list[str | Attachment | Prompt] = [await chat.read(*each) for each in dict.fromkeys(wanted)]
        if self.prompt and self.prompt.skill:
            inputs.append(await chat.load_skill(self.prompt.server, self.prompt.skill))
        elif self.prompt:
            inputs.append(await chat.render(self.prompt.server, self.prompt.name, self.prompt.arguments))
        scene.conversation.send([*inputs, self.text] if self.text.strip() else inputs)


class Stop(Action):
    async def run(self, scene: Scene) -> None:
        await scene.conversation.stop()


class Withdraw(Action):
    entry: int

    async def run(self, scene: Scene) -> None:
        scene.conversation.withdraw(self.entry)


class Clear(Action):
    async def run(self, scene: Scene) -> None:
        await scene.conversation.clear()


class Measure(Action):
    async def run(self, scene: Scene) -> None:
        await scene.conversation.refresh()


class Trust(Action):
    server: str
    trusted: bool

    async def run(self, scene: Scene) -> None:
        scene.bench.trust(self.server, self.trusted)


_Inspecting = Request | Search | Watch | Connect | Answer | Lines | Body | Trust | SkillFile
_Chatting = Send | Stop | Withdraw | Clear | Measure
AnyAction = _Inspecting | _Chatting | FollowApp | AppCall | AppLog | AppContext
