// The image has Express. To choose its version, add it to package.json.
import express from "express";
import build from "./build.json" with { type: "json" };

const app = express();
app.use(express.json());
app.get("/healthz", (_, response) => response.json({ builtWith: build.node }));
app.post("/orders", (request, response) => response.status(201).location(`${request.baseUrl}/orders/7`).json(request.body));

export default app;
