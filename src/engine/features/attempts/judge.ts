import { z } from 'zod'
import type { Picking } from '../../../protocol/attempts'
import type { Run } from '../../../protocol/runs'
import { listPaths, oneLine } from '../../../protocol/text'
import { clip } from '../../../system/clip'
import { resource } from '../../config/resources'
import { bytesIn } from '../../runtime/history'
import type { Requester } from '../../runtime/tool'
import type { Records, Tx } from '../../store/store'
import { DiffReply } from '../changes/workspace'
import { diffForModel } from '../delegation/diffs'
import { prepareLaunch } from '../delegation/launch'

/** For all the attempts together, however large the context is. */
const MAX_BRIEF_BYTES = 160_000

const rankingOf = (candidates: Run[]) =>
  z.object({
    ranking: z
      .array(z.object({ id: z.enum(candidates.map(({ id }) => id)), reason: z.string().describe('One sentence') }))
      .min(1)
      .describe('Every attempt, best first'),
  })

/** Labels often name models, and an author's account is only a claim, so the judge gets ids and the work itself. */
async function brief({ session }: Requester, candidates: Run[]): Promise<string> {
  const { store, config, runtime, signal } = session
  const pick = session.run()
  const share = Math.floor(Math.min(bytesIn(pick, 0.4), MAX_BRIEF_BYTES) / candidates.length)
  const secrets = await runtime.hosts.query(
    'secrets',
    { home: config.home, project: pick.project, history: 'unused' },
    { signal },
  )
  const [assignment] = store.messages.between(0, pick.head).map(({ message }) => message)
  const section = async (run: Run) => {
    const report = store.reports.of(run.key).at(-1)
    // The snapshot from its end is what passed the check, and spares a second look at every file.
    const work =
      run.worktree?.summary?.files === 0
        ? `It changed no files. Its answer:\n${JSON.stringify(report?.result) ?? report?.answer}`
        : await diffForModel(session, run, new DiffReply(config), run.worktree?.work)
    const warnings = run.check?.flags.map(({ text, paths }) => `Warning: it ${text} (${listPaths(paths)}).`) ?? []
    const shown = clip(config.redact(config.redactUnapproved(work, secrets)), share)
    return [`## Attempt ${run.id}`, ...warnings, shown].join('\n')
  }
  const task = `The task was:\n\n${assignment?.role === 'user' ? assignment.text : pick.task}`
  return [task, ...(await Promise.all(candidates.map(section)))].join('\n\n')
}

/** Returns what starts the judge. Its place within `maxPerMessage` was taken when the attempts started. */
export async function prepareJudge(requester: Requester, candidates: Run[]): Promise<(tx: Tx) => Run[]> {
  const { $schema, ...outputSchema } = z.toJSONSchema(rankingOf(candidates), { io: 'input' })
  const task = `${resource('prompts/judge')}\n\n${await brief(requester, candidates)}`
  return prepareLaunch(requester, [{ label: 'judge', agent: 'review', isolation: 'none', task, outputSchema }])
}

/** What the judge submitted, with each attempt once. */
export function rankingBy(store: Records, judge: Run, attempts: Run[]): NonNullable<Picking['ranking']> {
  const result = store.reports.of(judge.key).findLast((report) => report.result !== undefined)?.result
  const ranking = rankingOf(attempts).safeParse(result).data?.ranking ?? []
  return ranking
    .filter(({ id }, index) => ranking.findIndex((other) => other.id === id) === index)
    .map(({ id, reason }) => ({ id, reason: oneLine(reason, 600) }))
}
