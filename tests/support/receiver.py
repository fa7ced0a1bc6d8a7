"""Stands in for a chat service, at an address for `notify`."""

from rehearsal.http_server import HttpReply, Server

SECRET = "s3cr3t-0f-the-h00k"


class Receiver:
    def __init__(self, refusals=0):
        self.refusals, self.messages, self.server = refusals, [], Server(self._answer)
        self.address = f"{self.server.url.replace('http', 'json')}/{SECRET}"

    def _answer(self, request):
        self.refusals -= 1
        if self.refusals >= 0:
            return HttpReply(500, {"error": request.path})
        self.messages.append(request.json["message"])
        return HttpReply()
