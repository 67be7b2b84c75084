// What surrounds every view of a namespace, and which view an address stands for.

import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Link, Route, Switch, useLocation } from "wouter-preact";
import { useRequest } from "../data/hooks.ts";
import { NamespaceContext, namespacePage, useNamespace, useWatchedNamespace } from "../data/namespace.ts";
import type { Session } from "../data/types.ts";
import { Calls } from "../function/Calls.tsx";
import { DeadLetters } from "../function/DeadLetters.tsx";
import { FunctionPage } from "../function/FunctionPage.tsx";
import { Badge, Select, Tabs, useTitle } from "../ui/parts.tsx";
import { Button, Empty, Problem } from "../ui/states.tsx";
import { NewFunction } from "./NewFunction.tsx";
import { Overview } from "./Overview.tsx";
import { Triggers } from "./Triggers.tsx";

const THEME = "fissile-theme";

export function Shell({ name, session }: { name: string; session: Session }): JSX.Element {
  const namespace = useWatchedNamespace(name);
  const { page, failure, objects } = namespace;
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(path);
  // The link that was followed may be gone, and the keyboard has to go on from the new view.
  useEffect(() => {
    if (path === shownPath.current) return;
    shownPath.current = path;
    // By then the old view has been removed.
    setTimeout(() => {
      scrollTo(0, 0);
      if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
    });
  }, [path]);

  const trouble = failure ?? (objects.isListed("Function") ? objects.failure("Function") : undefined);
  const tabs: [string, string][] = [
    [page(), "Overview"],
    [page("/triggers"), "Triggers"],
    [page("/calls"), "Calls"],
    [page("/dead-letters"), "Dead letters"],
  ];
  return (
    <NamespaceContext.Provider value={namespace}>
      <Button class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </Button>
      <header class="top">
        <Link class="brand" href={page()}>
          <img src="/icon.svg" alt="" width="22" height="22" />
          Fissile
        </Link>
        <NamespacePicker />
        <Tabs label="Namespace" tabs={tabs} />
        <span class="grow" />
        <span class="muted cluster">{session.cluster}</span>
        <Badge tone={trouble ? "bad" : "good"}>{trouble ? "Not live" : "Live"}</Badge>
        <ThemePicker />
      </header>
      <main ref={main} tabIndex={-1}>
        {trouble && <Problem title="Live updates have stopped, and are being tried again" failure={trouble} />}
        <Switch>
          <Route path="/namespaces/:namespace" component={Overview} />
          <Route path="/namespaces/:namespace/triggers" component={Triggers} />
          <Route path="/namespaces/:namespace/new" component={NewFunction} />
          <Route path="/namespaces/:namespace/calls">
            <Heading title="Calls" />
            <Calls />
          </Route>
          <Route path="/namespaces/:namespace/dead-letters">
            <Heading title="Dead letters" />
            <DeadLetters />
          </Route>
          <Route path="/namespaces/:namespace/functions/:name/:tab?">
            {({ name, tab }) => <FunctionPage key={name} name={name} tab={tab} />}
          </Route>
          <Route>
            <Empty title="There is no such view">
              Go to the <Link href={page()}>overview</Link>.
            </Empty>
          </Route>
        </Switch>
      </main>
      <footer class="bottom">
        Fissile {session.version} · <a href="/licences.txt">Licences</a>
      </footer>
    </NamespaceContext.Provider>
  );
}

function Heading({ title }: { title: string }): JSX.Element {
  useTitle(title, useNamespace().name);
  return <h1>{title}</h1>;
}

/** Many users may not list namespaces, so a name can always be typed. */
function NamespacePicker(): JSX.Element {
  const { name, page } = useNamespace();
  const [, navigate] = useLocation();
  const [typed, setTyped] = useState<string>();
  const known = useRequest<string[]>("/api/namespaces").data ?? [];
  const go = (to: string) => to.trim() && navigate(to === name ? page() : namespacePage(to.trim()));
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        go(typed ?? "");
      }}
    >
      <input
        class="namespace"
        aria-label="Namespace"
        list="namespaces"
        placeholder={name}
        value={typed ?? name}
        onFocus={() => setTyped("")}
        onBlur={() => setTyped(undefined)}
        onInput={(event) => {
          const { value } = event.currentTarget;
          const isPicked = !event.inputType || event.inputType === "insertReplacementText";
          setTyped(value);
          if (isPicked) go(value);
        }}
      />
      <datalist id="namespaces">
        {known.map((it) => (
          <option key={it} value={it} />
        ))}
      </datalist>
    </form>
  );
}

function ThemePicker(): JSX.Element {
  const [theme, setTheme] = useState(localStorage.getItem(THEME) ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(THEME, theme);
  }, [theme]);
  const options = [
    ["system", "System theme"],
    ["light", "Light theme"],
    ["dark", "Dark theme"],
  ];
  return <Select label="Theme" value={theme} onChange={setTheme} options={options} />;
}
