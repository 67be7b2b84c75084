// Creates a function from one of the templates of `fissile init`.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useLocation } from "wouter-preact";
import { useRequest, useTask } from "../data/hooks.ts";
import { useNamespace } from "../data/namespace.ts";
import type { Template } from "../data/types.ts";
import { Card, Select, useTitle } from "../ui/parts.tsx";
import { Await, Progress } from "../ui/states.tsx";

const LANGUAGES: Record<string, string> = { python: "Python", node: "Node.js", binary: "Go" };

export function NewFunction(): JSX.Element {
  useTitle("New function", useNamespace().name);
  return (
    <>
      <h1>New function</h1>
      <Await what="the templates" loaded={useRequest<Template[]>("/api/templates")}>
        {(templates) => <Form templates={templates} />}
      </Await>
    </>
  );
}

function Form({ templates }: { templates: Template[] }): JSX.Element {
  const { api, objects, functionPage } = useNamespace();
  const [, navigate] = useLocation();
  const task = useTask();
  const [name, setName] = useState("");
  const [runtime, setRuntime] = useState("python");
  const [chosen, setChosen] = useState<string>();
  const [url, setUrl] = useState("");
  const [created, setCreated] = useState<string | null>(null);

  const environments = objects.all("Environment");
  const fitting = environments.find((it) => it.image.includes(runtime)) ?? objects.get("Environment", runtime);
  const environment = chosen ?? fitting?.name ?? runtime;
  const options = environments.map((it) => [it.name]);
  if (!objects.get("Environment", runtime)) options.push([runtime, `${runtime} (will be created)`]);

  // Its page would say that there is no such function until the watch has seen it.
  useEffect(() => {
    if (created && objects.get("Function", created)) navigate(functionPage(created, "code", { check: 1 }));
  });
  const submit = async (event: Event) => {
    event.preventDefault();
    if (task.state === "running") return;
    if (await task.start((run) => run(api("/api/functions"), { name, runtime, environment, url }))) setCreated(name);
  };
  const preview = templates.find((it) => it.runtime === runtime)?.files[0];

  return (
    <div class="columns">
      <Card title="Settings">
        <form class="stack padded" onSubmit={submit}>
          <label class="field">
            Name
            <input
              required
              maxLength={63}
              pattern="[a-z0-9]([a-z0-9\-]*[a-z0-9])?"
              title="Lower-case letters and digits, with dashes between them"
              placeholder="hello"
              value={name}
              onInput={(event) => setName(event.currentTarget.value)}
            />
          </label>
          <fieldset class="choices">
            <legend>Template</legend>
            {templates.map((template) => (
              <label key={template.runtime}>
                <input
                  type="radio"
                  name="runtime"
                  checked={template.runtime === runtime}
                  onChange={() => {
                    setRuntime(template.runtime);
                    setChosen(undefined);
                  }}
                />
                {LANGUAGES[template.runtime] ?? template.runtime}
              </label>
            ))}
          </fieldset>
          <div class="field">
            Environment
            <Select label="Environment" value={environment} onChange={setChosen} options={options} />
          </div>
          <label class="field">
            Route (optional)
            <input
              placeholder={`/${name || "hello"}`}
              value={url}
              onInput={(event) => setUrl(event.currentTarget.value)}
            />
            <small>Whoever reaches the router can call this path with GET. A test request needs no route.</small>
          </label>
          <Progress task={task} titles={["Creating…", "Created", "The function was not created"]} />
          <div class="row">
            <button type="submit" class="primary" aria-disabled={task.state === "running"}>
              Create
            </button>
          </div>
        </form>
      </Card>
      {preview && (
        <Card title={preview.path}>
          <pre class="padded">{preview.text}</pre>
        </Card>
      )}
    </div>
  );
}
