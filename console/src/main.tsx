import { type JSX, render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Redirect, Route, Switch } from "wouter-preact";
import { asFailure, signIn } from "./data/api.ts";
import { useListener } from "./data/hooks.ts";
import { namespacePage } from "./data/namespace.ts";
import type { Failure, Session } from "./data/types.ts";
import { Shell } from "./namespace/Shell.tsx";
import { Loading, Problem } from "./ui/states.tsx";

function App(): JSX.Element {
  const [{ session, failure }, setState] = useState<{ session?: Session; failure?: Failure }>({});
  const enter = () =>
    signIn().then(
      (session) => setState({ session }),
      (error) => setState({ failure: asFailure(error) }),
    );
  useEffect(() => void enter(), []);
  // A new link that is pasted into this tab, or opened in another, loads no page here.
  useListener(window, "hashchange", enter);
  useListener(window, "storage", () => session || enter());

  if (!session) {
    return (
      <main class="narrow">
        {failure ? <Problem title="This page needs its link" failure={failure} /> : <Loading what="the console" />}
      </main>
    );
  }
  return (
    <Switch>
      <Route<{ name: string }> path="/namespaces/:name/*?">
        {({ name }) => <Shell key={name} name={name} session={session} />}
      </Route>
      <Redirect to={namespacePage(session.namespace)} replace />
    </Switch>
  );
}

render(<App />, document.body);
