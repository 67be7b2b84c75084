// The objects of one namespace, kept current by the changes that the command line watches.

import type { Change, Failure, Kind, Kinds, Summary, Trigger } from "./types.ts";

export const TRIGGER_KINDS = ["HTTPTrigger", "TimeTrigger", "MessageQueueTrigger", "KubernetesWatchTrigger"] as const;

interface Collection {
  /** Absent until the first list has ended. */
  objects?: Map<string, Summary>;
  /** A list that is on its way. It replaces `objects` only when it is whole, so that nothing flickers. */
  listing?: Map<string, Summary>;
  sorted?: Summary[];
  failure?: Failure;
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

export class Objects {
  #collections = new Map<Kind, Collection>();

  apply(change: Change): void {
    const collection = this.#collections.get(change.kind) ?? {};
    this.#collections.set(change.kind, collection);
    if (change.type === "listing") {
      collection.listing = new Map();
    } else if (change.type === "failed") {
      collection.failure = change.failure;
    } else if (change.type === "applied" && collection.listing) {
      collection.listing.set(change.object.name, change.object);
    } else {
      const objects = collection.listing ?? collection.objects;
      if (change.type === "applied") objects?.set(change.object.name, change.object);
      if (change.type === "deleted") objects?.delete(change.name);
      this.#collections.set(change.kind, { objects });
    }
  }

  /** Whether the kind has been listed, or has failed to be. */
  isKnown(kind: Kind): boolean {
    return this.isListed(kind) || this.failure(kind) !== undefined;
  }

  isListed(kind: Kind): boolean {
    return this.#collections.get(kind)?.objects !== undefined;
  }

  failure(kind: Kind): Failure | undefined {
    return this.#collections.get(kind)?.failure;
  }

  failedKinds(): Kind[] {
    return [...this.#collections.keys()].filter((kind) => this.failure(kind)).sort();
  }

  get<K extends Kind>(kind: K, name: string | null): Kinds[K] | undefined {
    return this.#collections.get(kind)?.objects?.get(name ?? "") as Kinds[K] | undefined;
  }

  all<K extends Kind>(kind: K): readonly Kinds[K][] {
    const collection = this.#collections.get(kind) ?? {};
    collection.sorted ??= [...(collection.objects?.values() ?? [])].sort((a, b) => byName(a.name, b.name));
    return collection.sorted as Kinds[K][];
  }

  triggers(): Trigger[] {
    return TRIGGER_KINDS.flatMap((kind) => this.all(kind));
  }

  triggersByFunction(): Map<string, Trigger[]> {
    const found = new Map<string, Trigger[]>();
    for (const trigger of this.triggers()) {
      for (const { function: name } of trigger.targets) found.set(name, [...(found.get(name) ?? []), trigger]);
    }
    return found;
  }

  /** Causes come before what they break: an Environment, then a Package, a Function and its triggers. */
  notReady(): Summary[] {
    const kinds: Kind[] = ["Environment", "Package", "Function", "FunctionVersion", "FunctionAlias"];
    const all = [...kinds, ...TRIGGER_KINDS, "CanaryConfig" as const].flatMap((kind) => this.all(kind));
    return ["False", "Unknown"].flatMap((status) => all.filter((object) => object.ready.status === status));
  }
}
