"""What a tab of `trace` or `review` asks of the server, without a browser."""

import json
import re


class Tab:
    def __init__(self, desk):
        self.client, self.versions = desk.app().test_client(), {}

    @property
    def data(self):
        return json.loads(re.search(r'type="application/json">(.*?)</script>', self.client.get("/").text)[1])

    @property
    def cards(self):
        return {card["name"]: card for card in self.data["cards"]}

    def ask(self, path, content=None, status=200):
        response = self.client.open(path, method="GET" if content is None else "POST", json=content)
        assert response.status_code == status, response.text
        return response.json

    def open(self, name):
        opened = self.ask(f"/scans/{(number := self.cards[name]['id'])}")
        self.versions[name] = number, opened["version"]
        return opened

    def save(self, name, action, status=200, **more):
        number, version = self.versions[name]
        answer = self.ask(f"/scans/{number}/save", {"action": action, "version": version, **more}, status)
        if status != 409:
            self.versions[name] = number, answer["version"]
        return answer
