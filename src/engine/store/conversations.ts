import type { ConversationSummary, CutOffApply } from '../../protocol/api/views'
import { toBranchView } from '../../protocol/branches'
import type { RunKey } from '../../protocol/ids'
import type { Spend } from '../../protocol/models'
import type { Conversation } from '../../protocol/runs'
import { IS_LIVE } from './runs'
import { Table } from './table'
import { SUM_OF_SPEND } from './usage'

type Counts = Pick<ConversationSummary, 'children' | 'commandSteps' | 'liveChildren'> & {
  interrupted: number
  unfinished: number
}

const IS_AGENT = "kind IN ('subagent', 'external')"

/** The list of conversations, each summed up over its subagents. */
export class Conversations extends Table {
  list(project: string | undefined, limit: number): ConversationSummary[] {
    const runs = this.db.records<Conversation>(
      `SELECT data FROM runs INDEXED BY conversations_in_order WHERE parent IS NULL AND ($project IS NULL OR project = $project)
       ORDER BY data ->> 'pinned' IS TRUE DESC, updated_at DESC, rowid DESC LIMIT $limit`,
      { project: project ?? null, limit },
    )
    return runs.map((run) => this.summarize(run))
  }

  recentTitles(project: string, except: RunKey | null = null): string[] {
    return this.db.column(
      `SELECT data ->> 'label' FROM runs INDEXED BY conversations_in_order WHERE parent IS NULL AND project = ? AND key IS NOT ?
       ORDER BY data ->> 'pinned' IS TRUE DESC, updated_at DESC, rowid DESC LIMIT 100`,
      project,
      except,
    )
  }

  /** It includes an apply that has written its files and is about to be recorded as whole. */
  cutOffApplies(): CutOffApply[] {
    return this.db.all(
      `SELECT key AS run, data ->> 'label' AS label, conversation FROM runs INDEXED BY runs_with_cut_off_apply
       WHERE data ->> '$.worktree.cutOff' IS NOT NULL`,
    )
  }

  count(): number {
    return this.db.value('SELECT count(*) FROM runs WHERE parent IS NULL') as number
  }

  /** Those that are not pinned, and in which nothing is live or has happened since `time`. `only` narrows them to one. */
  restingSince(time: number, only: RunKey | null = null): RunKey[] {
    return this.db.column(
      `SELECT key FROM runs AS root WHERE parent IS NULL AND updated_at < $time AND data ->> 'pinned' IS NOT TRUE
       AND ($only IS NULL OR key = $only) AND coalesce(data ->> 'keptFrom', 0) < $time
       AND NOT EXISTS (SELECT 1 FROM runs WHERE conversation = root.key AND (${IS_LIVE} OR updated_at >= $time))`,
      { time, only },
    )
  }

  /** The trees whose ids begin so; two at most, enough to tell whether that is ambiguous. */
  treesStartingWith(prefix: string): string[] {
    return this.db.column("SELECT DISTINCT tree FROM runs WHERE tree >= $prefix AND tree < $prefix || '~' LIMIT 2", {
      prefix,
    })
  }

  private summarize(run: Conversation): ConversationSummary {
    const { key, label, project, status, fork, pinned, archived, messageId } = run
    const [row] = this.db.all<Counts & Spend>(
      `SELECT * FROM
         (SELECT total(${IS_AGENT}) AS children, total(kind = 'command') AS commandSteps,
                 total((${IS_AGENT} OR kind = 'command') AND ${IS_LIVE}) AS liveChildren,
                 total(pause IS 'restart') AS interrupted,
                 total(kind = 'workflow' AND status = 'incomplete' AND data ->> 'messageId' = $messageId) AS unfinished
          FROM runs WHERE conversation = $key),
         (SELECT ${SUM_OF_SPEND} FROM usage WHERE conversation = $key)`,
      { key, messageId },
    )
    const { children, commandSteps, liveChildren, interrupted, unfinished, ...spend } = row as Counts & Spend
    const sums = {
      children,
      commandSteps,
      liveChildren,
      interrupted: interrupted > 0,
      unfinishedWorkflow: unfinished > 0,
      spend,
    }
    const shipping = { branch: toBranchView(run.worktree?.branch), pullRequest: run.pullRequest }
    return {
      key,
      label,
      project,
      status,
      fork,
      pinned,
      archived,
      updatedAt: run.endedAt ?? run.startedAt,
      ...sums,
      ...shipping,
    }
  }
}
