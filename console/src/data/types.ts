// What the command line sends. The other side is cli/src/console and wire/src/state.

export interface Session {
  namespace: string;
  cluster: string;
  version: string;
}

export interface Readiness {
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
}

export interface Summary {
  kind: Kind;
  name: string;
  uid: string;
  generation: number;
  createdAt: string;
  ready: Readiness;
  /** The tool that applied it, in words that can start a sentence. */
  owner: string | null;
}

export interface Release {
  number: number;
  contentHash?: string;
  revision?: string;
  loadedAt?: string;
}

export interface FunctionSummary extends Summary {
  environment: string | null;
  package: string | null;
  executor: string;
  pods: number;
  revision: string;
  releases: Release[];
}

export type FunctionProps = { fn: FunctionSummary };

export interface Environment extends Summary {
  image: string;
  warmPods: number;
}

export interface Package extends Summary {
  build: string;
  /** The pod of the build or download that is due. */
  jobPod: string | null;
}

export interface Version extends Summary {
  function: string;
  digest: string;
  description: string | null;
}

export interface Alias extends Summary {
  function: string;
  alias: string;
  shares: [version: string, percent: number][];
}

export interface Target {
  function: string;
  /** An alias or a version. */
  pin: string | null;
  weight: number | null;
}

export interface Trigger extends Summary {
  on: string;
  targets: Target[];
}

export interface Kinds {
  Environment: Environment;
  Package: Package;
  Function: FunctionSummary;
  FunctionVersion: Version;
  FunctionAlias: Alias;
  HTTPTrigger: Trigger;
  TimeTrigger: Trigger;
  MessageQueueTrigger: Trigger;
  KubernetesWatchTrigger: Trigger;
  CanaryConfig: Summary;
}

export type Kind = keyof Kinds;

export interface Failure {
  status: number;
  message: string;
}

export type Change = { kind: Kind } & (
  | { type: "listing" | "listed" }
  | { type: "applied"; object: Summary }
  | { type: "deleted"; name: string }
  | { type: "failed"; failure: Failure }
);

export interface Call {
  atMs: number;
  function: string;
  version?: string;
  trigger: string;
  method: string;
  status: number;
  durationUs: number;
  cold: boolean;
  requestId: string;
  traceId?: string;
  cause?: string;
}

export interface Minute {
  atMs: number;
  calls: number;
  failures: number;
  cold: number;
  latency: number[];
}

export interface Activity {
  minutes: Minute[];
  latencyBoundsMs: number[];
}

export interface LogLine {
  time: string;
  pod: string;
  text: string;
}

export interface FoundLines {
  lines: LogLine[];
  notes: string[];
}

export interface Pod {
  name: string;
  state: string;
  isReady: boolean;
  restarts: number;
  version: string | null;
  node: string | null;
  createdAt: string;
}

export interface ClusterEvent {
  uid: string;
  at: string;
  isWarning: boolean;
  reason: string;
  message: string;
}

export interface DeadLetter {
  id: string;
  function?: string;
  topic?: string;
  source: string;
  reason: string;
  cause: string;
  requestId: string;
  attempts: number;
  diedAt: string;
}

export interface SourceFile {
  /** Empty if the code is one file, which has no name. */
  path: string;
  /** Absent if it is too large, or not text. */
  text: string | null;
}

export interface Source {
  /** Stands for the code as it was read. A save that names an older one is refused. */
  base: string;
  files: SourceFile[];
  isBuilt: boolean;
  sharedWith: string[];
}

export interface Template {
  runtime: string;
  files: { path: string; text: string }[];
}

/** A line that a command printed. */
export interface Message {
  level: "result" | "progress" | "note" | "warning";
  text: string;
}
