"""Headless Firefox through WebDriver BiDi, which it speaks without geckodriver."""

import asyncio
import base64
import json
import re
import subprocess
from contextlib import contextmanager

_PATIENCE = 120  # seconds


class Firefox:
    def __init__(self, runner, socket):
        self._runner, self._socket = runner, socket
        self.send("session.new", capabilities={})
        self._context = self.send("browsingContext.create", type="tab")["context"]
        size = {"width": 1280, "height": 900}
        self.send("browsingContext.setViewport", context=self._context, viewport=size)

    def send(self, method, **params):
        async def exchange():
            await self._socket.write_message(
                json.dumps({"id": 1, "method": method, "params": params})
            )
            return json.loads(await self._socket.read_message())

        answer = self._runner.run(asyncio.wait_for(exchange(), _PATIENCE))
        assert answer["type"] == "success", answer
        return answer["result"]

    def open(self, path):
        self.send(
            "browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete"
        )

    def evaluate(self, expression):
        """The value of JavaScript, or of its promise."""
        script = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        target = {"context": self._context}
        found = self.send("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def act(self, kind, *actions):
        """Input from a "pointer", a "wheel" or a "key"."""
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self._context, actions=[source])

    def screenshot(self):
        """A PNG of the window."""
        shot = self.send("browsingContext.captureScreenshot", context=self._context)
        return base64.b64decode(shot["data"])


@contextmanager
def launched(program, profile):
    from tornado.websocket import websocket_connect

    async def connect(address):
        return await websocket_connect(f"{address}/session")

    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.search(r"listening on (ws://\S+)", line) for line in process.stderr)
            address = next(filter(None, lines))[1]
            with asyncio.Runner() as runner:
                socket = runner.run(connect(address))
                yield Firefox(runner, socket)
                socket.close()
        finally:
            process.terminate()
