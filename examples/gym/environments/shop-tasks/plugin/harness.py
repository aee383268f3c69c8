"""A harness for any environment: the model calls tools or talks, turn by turn, until the episode ends.

It is an agent server of NeMo Gym. Each request that fails raises, so a fault never comes back with a reward.
"""

from typing import Any, Optional
from urllib.parse import quote

from nemo_gym.base_resources_server import BaseRunRequest
from nemo_gym.base_responses_api_agent import BaseResponsesAPIAgentConfig, SimpleResponsesAPIAgent
from nemo_gym.config_types import ModelServerRef, ResourcesServerRef
from nemo_gym.server_utils import get_response_json, raise_for_status

Json = dict[str, Any]

TURNS_WITHOUT_MAX_STEPS = 100


class Settings(BaseResponsesAPIAgentConfig):  # type: ignore[misc]
    resources_server: ResourcesServerRef
    model_server: ModelServerRef
    max_steps: Optional[int] = None


class Row(BaseRunRequest, extra="allow"):  # type: ignore[misc, call-arg]
    episode_key: str


class Episode:
    """One session of the resources server."""

    def __init__(self, client: Any, server: str, row: Json) -> None:
        self.done = False
        self._client, self._server, self._row = client, server, row
        self._cookies = None

    async def start(self) -> None:
        await self._post("seed_session", json=self._row)

    async def call_tool(self, call: Json) -> Json:
        # The arguments go as the model wrote them. If they are not JSON, the environment tells it so.
        reply = await self._post(quote(call["name"], safe=""), data=call["arguments"].encode(errors="replace"))
        return {"type": "function_call_output", "call_id": call["call_id"], "output": await reply.text()}

    async def reply(self, text: str) -> list[Json]:
        reply = await self._post("reply", json={"episode_key": self._row["episode_key"], "text": text})
        return [{"type": "message", **message} for message in (await reply.json())["messages"]]

    async def verify(self, response: Json) -> Json:
        return dict(await get_response_json(await self._post("verify", json={**self._row, "response": response})))

    async def _post(self, route: str, **payload: Any) -> Any:
        reply = await self._client.post(self._server, f"/{route}", cookies=self._cookies, **payload)
        await raise_for_status(reply)
        await reply.read()
        self._cookies = reply.cookies
        self.done = reply.headers["Episode-Done"] == "true"
        return reply


class Harness(SimpleResponsesAPIAgent):  # type: ignore[misc]
    ray_enabled = False
    config: Settings

    async def run(self, body: Row) -> Json:
        row = body.model_dump(mode="json", exclude_unset=True)
        request = row["responses_create_params"]
        episode = Episode(self.server_client, self.config.resources_server.name, row)
        await episode.start()

        output: list[Json] = []
        # The model server tells by its cookie which replica holds this rollout's cache.
        cookies = None
        for _ in range(self.config.max_steps or TURNS_WITHOUT_MAX_STEPS):
            answer = await self.server_client.post(
                self.config.model_server.name,
                self.url_path_for_run("/v1/responses", body),
                json={**request, "input": request["input"] + output},
                cookies=cookies,
            )
            await raise_for_status(answer)
            response, cookies = await get_response_json(answer), answer.cookies
            output += response["output"]
            if response.get("incomplete_details"):
                break
            output += await act(episode, response["output"])
            if episode.done:
                break
        return await episode.verify({**response, "output": output, "usage": None})

    async def responses(self, body: Json) -> Json:
        raise NotImplementedError("This harness plays whole episodes. Post a row to /run.")


async def act(episode: Episode, turn: list[Json]) -> list[Json]:
    calls = [item for item in turn if item["type"] == "function_call"]
    if calls:
        return [await episode.call_tool(call) for call in calls]
    parts = [part for item in turn if item["type"] == "message" for part in item["content"]]
    return await episode.reply("".join(part.get("text") or "" for part in parts))


if __name__ == "__main__":
    Harness.run_webserver()
