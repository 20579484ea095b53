import type { RunKey } from '../../protocol/ids'
import type { Grant, StoredGrant } from '../../protocol/permissions'
import type { Run } from '../../protocol/runs'
import { isWithin } from '../../system/paths'
import { type InWrite, Table } from './table'

type Row<T extends Grant> = Omit<T, 'exact' | 'active'> & { exact: number }

/** A run in a worktree has the project that the worktree was made from. */
function placeOf({ project, root, cwd }: Run) {
  return { project, folder: isWithin(root, cwd) ? null : cwd }
}

/** What the person allowed on approval cards, for one conversation or one project. */
export class Grants extends Table {
  /** `run` is the one that asked. */
  add(this: InWrite<this>, run: Run, scope: 'conversation' | 'always', { tool, pattern, exact }: Grant): void {
    const where =
      scope === 'always'
        ? { conversation: null, ...placeOf(run) }
        : { conversation: run.conversation, project: null, folder: null }
    this.db.run(
      `INSERT INTO grants (conversation, project, folder, tool, pattern, exact)
       SELECT $conversation, $project, $folder, $tool, $pattern, $exact
       EXCEPT SELECT conversation, project, folder, tool, pattern, exact FROM grants`,
      { ...where, tool, pattern, exact: exact ? 1 : 0 },
    )
    this.db.after(() => this.signals.setupChanged())
  }

  /** Those of the run's project and of these conversations. */
  heldBy(run: Run, conversations: RunKey[]): Grant[] {
    const rows: Row<Grant>[] = this.db.all(
      `SELECT tool, pattern, exact FROM grants
       WHERE (project = $project AND folder IS $folder) OR conversation IN (SELECT value FROM json_each($conversations))`,
      { ...placeOf(run), conversations: JSON.stringify(conversations) },
    )
    return rows.map((row) => ({ ...row, exact: !!row.exact }))
  }

  list(): Omit<StoredGrant, 'active'>[] {
    const rows: Row<StoredGrant>[] = this.db.all(
      `SELECT id, grants.conversation, grants.project, folder, tool, pattern, exact, data ->> 'label' AS title
       FROM grants LEFT JOIN runs ON key = grants.conversation ORDER BY id`,
    )
    return rows.map((row) => ({ ...row, exact: !!row.exact }))
  }

  revoke(this: InWrite<this>, id: number): void {
    this.db.run('DELETE FROM grants WHERE id = ?', id)
    this.db.after(() => this.signals.setupChanged())
  }
}
