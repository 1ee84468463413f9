"""The fields of what a server sends, for type checkers. Each class is still the dict that was sent.

`str | Any` marks a field that only some kinds of an object have, such as a block's `text`. It may be
read as a `str` without a check for `None`.
"""

from typing import Any, Literal

from tercet.client.view import View
from tercet.protocol.wire import Json


class Icon(View):
    src: str
    mime_type: str | None
    sizes: list[str] | None
    theme: str | None


class Named(View):
    name: str
    title: str | None
    description: str | None
    icons: list[Icon] | None


class ServerInfo(Named):
    version: str
    website_url: str | None


class Capability(View):
    list_changed: bool | None
    subscribe: bool | None


class ServerCapabilities(View):
    tools: Capability | None
    resources: Capability | None
    prompts: Capability | None
    completions: Json | None
    logging: Json | None
    experimental: Json | None
    extensions: Json | None


class ContentAnnotations(View):
    audience: list[str] | None
    priority: float | None
    last_modified: str | None


class ToolHints(View):
    title: str | None
    read_only_hint: bool | None
    destructive_hint: bool | None
    idempotent_hint: bool | None
    open_world_hint: bool | None


class ListedTool(Named):
    input_schema: Json
    output_schema: Json | None
    annotations: ToolHints | None
    execution: Json | None


class ListedResource(Named):
    uri: str
    mime_type: str | None
    size: int | None
    annotations: ContentAnnotations | None


class ListedTemplate(Named):
    uri_template: str
    mime_type: str | None
    annotations: ContentAnnotations | None


class ListedArgument(View):
    name: str
    title: str | None
    description: str | None
    required: bool | None


class ListedPrompt(Named):
    arguments: list[ListedArgument] | None


class SkillFile(View):
    uri: str
    digest: str
    size: int


class Skill(View):
    uri: str
    frontmatter: Json
    resources: list[SkillFile] | Literal["dynamic"]


class TextOrBlob(View):
    uri: str
    mime_type: str | None
    text: str | Any
    blob: str | Any


class ContentBlock(View):
    """Text, an image, audio, a link or an embedded resource, as its `type` says."""

    type: str
    text: str | Any
    data: str
    mime_type: str | None
    resource: TextOrBlob
    uri: str | Any
    name: str
    title: str | None
    description: str | None
    size: int | None
    icons: list[Icon] | None
    annotations: ContentAnnotations | None


class PromptMessage(View):
    role: str
    content: ContentBlock


class Completions(View):
    total: int | None
    has_more: bool | None

    @property
    def values(self) -> list[str]:  # type: ignore[override]  # The one field that is named like a dict's method.
        return list(self.get("values", ()))


class Result(View):
    result_type: str | None


class CacheableResult(Result):
    ttl_ms: int | None
    cache_scope: str | None


class CallToolResult(Result):
    content: list[ContentBlock]
    structured_content: Any
    is_error: bool


class ReadResourceResult(CacheableResult):
    contents: list[TextOrBlob]


class GetPromptResult(Result):
    description: str | None
    messages: list[PromptMessage]


class CompleteResult(Result):
    completion: Completions


class ListResult(CacheableResult):
    """One page of a list. It has the field for its own kind of item."""

    tools: list[ListedTool]
    resources: list[ListedResource]
    resource_templates: list[ListedTemplate]
    prompts: list[ListedPrompt]
    skills: list[Skill]
    next_cursor: str | None


class ProgressUpdate(View):
    progress: float
    total: float | None
    message: str | None


class LogEntry(View):
    level: str
    data: Any
    logger: str | None


class NotificationParams(View):
    uri: str | Any


class Notification(View):
    method: str
    params: NotificationParams


class SamplingMessage(View):
    role: str
    content: Any  # One block, or a list of them.


class QuestionParams(View):
    message: str | Any
    mode: str | None
    requested_schema: Json | Any
    url: str | Any
    messages: list[SamplingMessage]
    max_tokens: int
    system_prompt: str | None
    include_context: str | None
    temperature: float | None
    stop_sequences: list[str] | None
    model_preferences: Json | None
    metadata: Json | None
    tools: list[ListedTool] | None
    tool_choice: Json | None
