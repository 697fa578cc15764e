// The parts of the server's replies that the page uses. /openapi.json describes them all.

type Role = "viewer" | "operator" | "approver" | "admin";
type Values = Record<string, unknown>;
type Child = Node | string | null | undefined | false;

interface Me {
  name: string;
  role: Role;
  has_session: boolean;
  project: string;
  zone: string;
  max_upload_bytes: number;
}
interface ThreadInfo {
  id: string;
  updated: string;
  turns: number;
  status: string;
  title: string;
  owner: string;
}
interface Status {
  server: string;
  user: string;
  threads: string;
  approvals: string;
  waiting: number;
  thread: ThreadInfo | null;
  running: boolean;
  all_running: string[];
}
type Level = "" | "fine" | "warning" | "alarm";
interface FigureView {
  label: string;
  text: string;
  unit: string;
  exact: string;
  level: Level;
  note: string;
}
interface EventView {
  subject: string;
  text: string;
  when: string;
  level: Level;
  figure: FigureView | null;
  stretch: Stretch | null;
}
interface TableView {
  name: string;
  columns: string[];
  numeric: boolean[];
  rows: { cells: string[]; levels: Record<number, Level>; stretch: Stretch | null }[];
  count: number;
  left_out: number;
}
interface ResultView {
  title: string;
  subject: string;
  headline: string;
  level: Level;
  range: string;
  figures: FigureView[];
  events: EventView[];
  drawing: string;
  tables: TableView[];
  notes: { text: string; label: string; level: Level }[];
  method: Record<string, string>;
  about: Record<string, string>;
  repeat: string;
}
/** A stored table's address, or else the table itself. */
type TableSource = string | object;
interface Block {
  kind: "text" | "passage" | "result";
  text: string;
  source: string;
  step: string;
  result: ResultView | null;
  tables: TableSource[];
}
interface Artifact {
  digest: string;
  name: string;
  media_type: string;
  size: number;
}
interface Upload {
  id: string;
  name: string;
  size: number;
  time: string;
}
interface PlannedStep {
  context_key: string;
  capability: string;
  task_objective?: string;
  parameters?: Values;
  when?: string;
  for_each?: string;
  bind?: Record<string, string>;
}
interface StepResult {
  context_key: string;
  status: string;
  error?: string | null;
  bound?: Values;
  elements?: StepResult[];
}
interface StepView {
  plan: PlannedStep;
  result: StepResult | null;
  seconds: number | null;
  has_charts: boolean;
  figures: string[];
}
interface Decision {
  capability: string;
  step: string;
  approved: boolean;
  time: string;
  id?: string;
  by?: { name: string };
  reason?: string;
}
interface Action {
  step: string;
  capability: string;
  digest: string;
  note: string | null;
  expires?: string;
  approver_role?: Role;
  requires_second_person?: boolean;
}
interface Waiting {
  thread: string;
  request: string;
  asked_by: string;
  asked_at: string | null;
  action: Action;
  decided: number;
  values: [string, string][];
  cannot_approve: string | null;
  cannot_reject: string | null;
}
interface TurnView {
  number: number;
  request: string;
  asked_by: string;
  time: string;
  status: string;
  answer: string;
  blocks: Block[];
  files: Artifact[];
  choices: string[];
  steps: StepView[];
  decisions: Decision[];
  approvals: Waiting[];
}
interface Transcript {
  thread: ThreadInfo;
  turns: TurnView[];
  has_earlier: boolean;
  unfinished: TurnView | null;
  upload: string;
}
interface Origin {
  context: string;
  depth: number;
  turn?: number;
  capability?: string;
  request?: string;
  note?: string;
}
interface StepDetails {
  editable: { capability: string; parameters: Values; objective: string | null; bound: string[]; runs: string[] };
  parameters: Values;
  inputs: Record<string, Block[]>;
  outputs: Record<string, Block[]>;
  origins: Origin[];
}
interface Line {
  name: string;
  x: number[];
  y: (number | null)[];
  unit: string;
  scale?: string;
  limits: number[];
  marks?: [number, number][];
  /** A channel that the reader added is a line, even beside bars. */
  isAdded?: boolean;
  spread: (number | null)[] | null;
}
interface Chart {
  title: string;
  about?: Record<string, string>;
  lines: Line[];
  strips: { name: string; states: [number, number, string][] }[];
  style: "line" | "dots" | "bars";
  axis: "time" | "number" | "names";
  across: string;
  names: string[];
  shaded: [number, number][];
  notes: [number, string][];
  shading: string;
  has_finer: boolean;
  has_more: boolean;
  span: Stretch | null;
  remark: string;
}
type Stretch = [number, number];
/** What part of a chart is in view. */
interface PlotView {
  stretch: Stretch | null;
  /** By vertical axis, its lowest and highest value. A null follows the data. */
  levels?: Map<string, (number | null)[]>;
  /** What lies outside this is greyed. */
  asked?: Stretch;
}
interface ListedChannel {
  name: string;
  description: string;
  low: number | null;
  high: number | null;
}
interface Schema {
  title?: string;
  examples?: unknown[];
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  const?: unknown;
  format?: string;
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  $ref?: string;
  $defs?: Record<string, Schema>;
}
interface Capability {
  name: string;
  description: string;
  requires_approval: boolean;
  parameters: Schema | null;
}
interface Routine extends Capability {
  steps: PlannedStep[];
  asks_for_data: string;
  can_change: boolean;
}
interface RoutineDraft {
  turns: { number: number; request: string; is_replaced: boolean }[];
  parameters: { name: string; capability: string; parameter: string; value: unknown }[];
  problem: string;
}
interface FileQuestion {
  key: string;
  text: string;
  choices: string[];
  reply: string;
  is_open: boolean;
}
interface AuditEntry {
  time: string;
  turn: number;
  thread: string;
  digest: string;
  capability: string;
  decision: string;
  asked_by: string;
  decided_by: string;
  decided_via: string;
  reason: string;
  parameters: Values;
  inputs: Values;
  outcome: string;
}
type TurnEvent =
  | { type: "plan"; plan: { steps: PlannedStep[] } }
  | { type: "step"; step: string; status: string; detail: string | null; loop: string | null }
  | { type: "text" | "notice"; text: string }
  | { type: "tool_call"; speaker: string; tool: string }
  | { type: "turn"; turn: { status: string; answer: string } };

/** What a thread is asked to do: the route under it, the body, and the words to show meanwhile. */
interface Order {
  route: string;
  body: Values;
  shown: string;
}

/** What the parts of a turn may ask of their thread. */
interface ThreadControls {
  id: string;
  canChange: boolean;
  send(order: Order): Promise<void>;
  draft(text: string): void;
  forkAt(turn: number): void;
}

interface View {
  element: HTMLElement;
  thread?: string;
  onStatus?(status: Status): void;
  leave?(): void;
}

interface PlotElement extends HTMLElement {
  on(name: string, listener: (change: Values) => void): void;
  removeAllListeners(name: string): void;
}
declare const Plotly: {
  react(element: HTMLElement, data: Values[], layout: Values, config: Values): Promise<PlotElement>;
  purge(element: HTMLElement): void;
};

interface Tile {
  id: string;
  request: string;
  title: string;
  follows: boolean;
}
interface Board {
  name: string;
  owner: { name: string };
  tiles: Tile[];
  during: string;
  refresh: number;
  shared_with: string[];
}
interface BoardView {
  board: Board;
  alerts: Alert[];
  warning: string;
}
interface TileView {
  time: string;
  during: string;
  blocks: Block[];
  charts: Record<string, Chart[]>;
  problem: string;
  overdue: Record<string, string>;
}

interface Standing {
  id: string;
  name: string;
  owner: { name: string };
  zone: string;
  meaning: string;
  notify: string[];
  state: string;
  detail: string;
}
interface Invocation {
  name: string;
  parameters: Values;
}
interface Alert extends Standing, Record<"acknowledged" | "silenced", Signoff | null> {
  pending: string;
  raised: string | null;
  run: Invocation | null;
}
interface Signoff {
  by: string;
  time: string;
  until: string | null;
}
interface AlertTrial {
  meaning: string;
  verdict: string;
  notes: string[];
  charts: Chart[];
}
interface Schedule extends Standing {
  run: Invocation;
  next_run: string | null;
}
type Occurrence = Record<"kind" | "start" | "text" | "member", string> & { end: string | null };
type RoutineRun = Record<"status" | "start" | "thread" | "answer", string>;
type Delivery = Record<"destination" | "status" | "time" | "give_up" | "problem", string> & { attempts: number };
interface Message extends Record<"id" | "kind" | "created" | "subject" | "body" | "level", string> {
  thread: string;
  result: string;
  deliveries: Delivery[];
}
