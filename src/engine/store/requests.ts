import { type RunKey, treeOf } from '../../protocol/ids'
import type { Answer, Ask, BudgetPause, Request } from '../../protocol/requests'
import type { Run } from '../../protocol/runs'
import { type InWrite, Table } from './table'

const AS_REQUEST = "json_set(data, '$.id', id)"

export class Requests extends Table {
  /** Returns the request that the call already made on this topic, open or answered, or else opens one. */
  open<A extends Ask>(this: InWrite<this>, run: Run, callId: string | null, topic: string, ask: A): Request<A> {
    const earlier = this.find<A>(run.key, callId, topic)
    if (earlier) return earlier
    const label = run.parent ? run.label : run.profile.agent
    const request = { run: run.key, label, conversation: run.conversation, callId, at: Date.now(), ask }
    const id = this.db.run(
      'INSERT INTO requests (run, tree, call_id, topic, data) VALUES (?, ?, ?, ?, ?)',
      [run.key, run.tree, callId, topic],
      JSON.stringify(request),
    )
    this.changed(run.key)
    return { id, ...request }
  }

  find<A extends Ask>(run: RunKey, callId: string | null, topic: string): Request<A> | undefined {
    const sql = `SELECT ${AS_REQUEST} FROM requests WHERE run = ? AND call_id IS ? AND topic = ?`
    return this.db.records<Request<A>>(sql, run, callId, topic)[0]
  }

  /** Those with no answer, oldest first, in one tree or in all. */
  unanswered(tree?: string): Request[] {
    return this.db.records(
      `SELECT ${AS_REQUEST} FROM requests WHERE answer IS NULL AND ($tree IS NULL OR tree = $tree) ORDER BY id`,
      { tree: tree ?? null },
    )
  }

  budgetPause(tree: string): Request<BudgetPause> | undefined {
    const sql = `SELECT ${AS_REQUEST} FROM requests WHERE call_id IS NULL AND tree = ?`
    return this.db.records<Request<BudgetPause>>(sql, tree)[0]
  }

  answerTo(id: number): Answer | undefined {
    return this.db.records<Answer>('SELECT answer FROM requests WHERE id = ? AND answer IS NOT NULL', id)[0]
  }

  answer(this: InWrite<this>, { id, run }: Request, answer: Answer): void {
    this.db.run('UPDATE requests SET answer = ? WHERE id = ?', JSON.stringify(answer), id)
    this.changed(run)
  }

  withdraw(this: InWrite<this>, { id, run }: Request): void {
    this.db.run('DELETE FROM requests WHERE id = ?', id)
    this.changed(run)
  }

  /** Those of one call, or of all the run's calls. */
  withdrawAll(this: InWrite<this>, run: RunKey, callId?: string): void {
    this.db.run('DELETE FROM requests WHERE run = ? AND call_id = coalesce(?, call_id)', run, callId ?? null)
  }

  private changed(run: RunKey): void {
    this.db.after(() => {
      this.signals.treeChanged(treeOf(run))
      this.signals.wake(run)
    })
  }
}
