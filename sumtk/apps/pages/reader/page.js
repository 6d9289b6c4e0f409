showBriefs(JSON.parse(byId("data").textContent));
