import { Refusal } from '../../protocol/errors'
import { type RunKey, runKey } from '../../protocol/ids'
import { LIVE_STATUSES, type Run, type RunPatch } from '../../protocol/runs'
import { type InWrite, Table } from './table'

export const IS_LIVE = `status IN (${LIVE_STATUSES.map((status) => `'${status}'`).join()})`

export type Phase = Pick<Run, 'status' | 'pause'> & { run: RunKey; at: number }

/** Holds for as long as no change has been rolled back. */
type Kept = { run?: Run; rollbacks?: number }

/** A rate limit passes by itself, so waiting for it is part of the work. */
function pausedTime(before: Run, run: Run, at: number): Run['paused'] {
  const earlier = run.startedAt === before.startedAt ? before.paused : undefined
  const { ms = 0, since } = earlier ?? {}
  if (run.pause && run.pause !== 'rate-limit') return { ms, since: since ?? at }
  return since === undefined ? earlier : { ms: ms + (run.endedAt ?? at) - since }
}

const stateColumns = (run: Run) => [run.profile.agent, run.status, run.pause, run.endedAt ?? run.startedAt]

export class Runs extends Table {
  /** Records of runs that this engine drives, which are read at every step and which no other process can change. */
  private readonly driven = new Map<RunKey, Kept>()
  /** Those written in the transaction under way. Starting or ending a run changes it many times while nobody drives it. */
  private readonly written = new Map<RunKey, Kept>()

  /** Keeps the run's record in memory until the result is called. */
  keepInMemory(key: RunKey): () => void {
    this.driven.set(key, {})
    return () => this.driven.delete(key)
  }

  find(key: RunKey): Run | undefined {
    const kept = this.written.get(key) ?? this.driven.get(key)
    if (kept?.rollbacks === this.db.rollbacks) return kept.run
    const [run] = this.db.records<Run>('SELECT data FROM runs WHERE key = ?', key)
    return run && this.remember(run)
  }

  get(key: RunKey): Run {
    const run = this.find(key)
    if (!run) throw new Refusal(`There is no run ${key}. It may have been deleted.`)
    return run
  }

  /** Refuses a run of another kind. */
  ofKind<Kind extends Run['kind']>(kind: Kind, key: RunKey): Run & { kind: Kind } {
    const run = this.get(key)
    if (run.kind !== kind) throw new Refusal(`${run.id} is not a ${kind}.`)
    return run as Run & { kind: Kind }
  }

  isLive(key: RunKey): boolean {
    return this.db.value(`SELECT 1 FROM runs WHERE key = ? AND ${IS_LIVE}`, key) !== undefined
  }

  hasLiveChildren(key: RunKey): boolean {
    return this.db.value(`SELECT 1 FROM runs WHERE parent = ? AND ${IS_LIVE}`, key) !== undefined
  }

  /** Those that changed after transaction `since`, in launch order. */
  inTree(tree: string, since = 0): Run[] {
    return this.db.records('SELECT data FROM runs WHERE tree = ? AND rev > ? ORDER BY rowid', tree, since)
  }

  isolated(): Run[] {
    return this.db.records(`SELECT data FROM runs WHERE data ->> 'worktree' IS NOT NULL`)
  }

  liveInTree(tree: string): Run[] {
    return this.db.records(`SELECT data FROM runs WHERE tree = ? AND ${IS_LIVE} ORDER BY rowid`, tree)
  }

  firstLiveIn(tree: string): Run | undefined {
    return this.db.records<Run>(`SELECT data FROM runs WHERE tree = ? AND ${IS_LIVE} ORDER BY rowid LIMIT 1`, tree)[0]
  }

  /** The children that are live, or whose reports it has yet to get, in launch order. */
  yetToReport(parent: RunKey): Run[] {
    return this.db.records(
      `SELECT data FROM runs WHERE parent = $parent AND (${IS_LIVE} OR key IN (SELECT run FROM reports WHERE owed_to = $parent))
       ORDER BY rowid`,
      { parent },
    )
  }

  statesInTree(tree: string): Pick<Run, 'status' | 'pause'>[] {
    return this.db.all('SELECT DISTINCT status, pause FROM runs WHERE tree = ?', tree)
  }

  /** In launch order. */
  childStates(parent: RunKey): (Pick<Run, 'key' | 'status'> & { source: RunKey | null })[] {
    return this.db.all('SELECT key, status, source FROM runs WHERE parent = ? ORDER BY rowid', parent)
  }

  /** Children, their children and so on, in launch order. */
  descendants(key: RunKey): Run[] {
    return this.db.records(
      `WITH RECURSIVE below (key) AS (SELECT key FROM runs WHERE parent = ? UNION ALL SELECT runs.key FROM runs JOIN below ON parent = below.key)
       SELECT data FROM below CROSS JOIN runs USING (key) ORDER BY runs.rowid`,
      key,
    )
  }

  /** The rivals that a pick chooses among, in launch order. Any other run has none. */
  attemptsOf(run: Run): Run[] {
    return run.kind === 'pick' ? run.picking.attempts.map((id) => this.get(runKey(run.tree, id))) : []
  }

  /** The run, its parent, and so on up to its conversation. */
  lineage(key: RunKey): Run[] {
    const run = this.get(key)
    return run.parent ? [run, ...this.lineage(run.parent)] : [run]
  }

  /** Forks of these runs and forks of those, within their tree, in launch order. */
  forksOf(keys: RunKey[]): Run[] {
    return this.db.records(
      `WITH RECURSIVE line (key, tree, forked) AS (
         SELECT key, tree, 0 FROM runs WHERE key IN (SELECT value FROM json_each(?))
         UNION SELECT runs.key, runs.tree, 1 FROM line CROSS JOIN runs ON source = line.key AND +runs.tree = line.tree)
       SELECT data FROM line CROSS JOIN runs USING (key) WHERE forked ORDER BY runs.rowid`,
      JSON.stringify(keys),
    )
  }

  /** The forks in a tree whose line began with `origin`, which may lie in another tree or be deleted. */
  forksFrom(origin: RunKey, tree: string): Run[] {
    const sql = "SELECT data FROM runs WHERE tree = ? AND source IS NOT NULL AND data ->> '$.fork.origin' = ?"
    return this.db.records(sql, tree, origin)
  }

  /** The conversations, in any tree, whose line of forks began with `origin`. */
  conversationsForkedFrom(origin: RunKey): Run[] {
    const sql = "SELECT data FROM runs WHERE parent IS NULL AND source IS NOT NULL AND data ->> '$.fork.origin' = ?"
    return this.db.records(sql, origin)
  }

  /** By run in launch order, then oldest first. */
  phasesIn(conversation: RunKey): Phase[] {
    return this.db.all(
      'SELECT phases.* FROM runs CROSS JOIN phases ON run = key WHERE conversation = ? ORDER BY runs.rowid, phases.rowid',
      conversation,
    )
  }

  /** When anything was last recorded of the tree. */
  lastActive(tree: string): number {
    return this.db.value(
      `SELECT max(at) FROM (SELECT at FROM runs CROSS JOIN phases ON run = key WHERE tree = $tree
         UNION ALL SELECT at FROM runs CROSS JOIN messages ON id = runs.data ->> 'head' WHERE tree = $tree)`,
      { tree },
    ) as number
  }

  insert(this: InWrite<this>, run: Run): Run {
    this.db.run(
      `INSERT INTO runs (key, tree, conversation, parent, source, kind, project, agent, status, pause, updated_at, rev, data)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      [run.key, run.tree, run.conversation, run.parent, run.fork?.source ?? null, run.kind, run.project],
      stateColumns(run),
      this.changingColumns(run),
    )
    this.enterPhase(run)
    return run
  }

  /** `at` dates a change of status that is noticed late. */
  update(this: InWrite<this>, key: RunKey, patch: RunPatch | ((run: Run) => RunPatch), at = Date.now()): Run {
    const before = this.get(key)
    const run = { ...before, ...(typeof patch === 'function' ? patch(before) : patch) }
    run.paused = pausedTime(before, run, at)
    this.db.run('UPDATE runs SET rev = ?, data = ? WHERE key = ?', this.changingColumns(run), key)
    // Apart, since SQLite rewrites a column's indexes even for the same value.
    if (String(stateColumns(run)) !== String(stateColumns(before)))
      this.db.run(
        'UPDATE runs SET agent = ?, status = ?, pause = ?, updated_at = ? WHERE key = ?',
        stateColumns(run),
        key,
      )
    if (run.status !== before.status || run.pause !== before.pause) this.enterPhase(run, at)
    return this.remember(run)
  }

  /** Removes a conversation with its subagents, and all that hangs on them but their messages. */
  deleteConversation(this: InWrite<this>, { key, tree }: Run): void {
    this.db.run('DELETE FROM runs WHERE conversation = ?', key)
    this.written.clear()
    this.db.after(() => this.signals.treeChanged(tree))
  }

  private remember(run: Run): Run {
    if (this.driven.has(run.key)) this.driven.set(run.key, { run, rollbacks: this.db.rollbacks })
    return run
  }

  private enterPhase({ key, status, pause }: Run, at = Date.now()): void {
    this.db.run('INSERT INTO phases VALUES (?, ?, ?, ?)', key, at, status, pause)
  }

  private changingColumns(run: Run): unknown[] {
    this.written.set(run.key, { run, rollbacks: this.db.rollbacks })
    this.db.after(() => {
      this.written.clear()
      this.signals.treeChanged(run.tree)
    })
    return [this.db.rev, JSON.stringify(run)]
  }
}
