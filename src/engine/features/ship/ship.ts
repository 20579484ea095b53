// Committing and pushing a conversation's work, from its own branch or from the person's checkout.

import { join, posix } from 'node:path'
import type { Pushed, ShipDraft } from '../../../protocol/api/ship'
import type { UnlessAsked } from '../../../protocol/branches'
import { Refusal } from '../../../protocol/errors'
import { treeOf } from '../../../protocol/ids'
import { textOf } from '../../../protocol/messages'
import { isLive, type Run } from '../../../protocol/runs'
import { listPaths, oneLine, sliceWhole } from '../../../protocol/text'
import type { GitScope, Guard, Site } from '../../../workspace/interface'
import { tellAgent } from '../../runtime/notices'
import { type ChangeParts, callGit } from '../changes/workspace'
import { plainTitle } from '../titles/titles'
import { folderOf, isOnBranch, refreshBranch, withBranch } from '../worktrees/branch'
import { ownSiteOf } from '../worktrees/worktree'

const TITLE_LENGTH = 72
const BODY_LENGTH = 10_000
const COMMIT_PARAGRAPH_LENGTH = 1000

async function personsSite(parts: ChangeParts, { project }: Run): Promise<Omit<Site, keyof GitScope>> {
  const { repository, path, gitDir } = await callGit(parts, 'locateCheckout', { folder: project })
  return { project, repository, location: { path, gitDir } }
}

async function siteOf(parts: ChangeParts, run: Run): Promise<Omit<Site, keyof GitScope>> {
  if (isOnBranch(run)) return ownSiteOf(parts, run, await folderOf(parts, run), run.worktree.branch)
  if (run.worktree?.state === 'open' || run.worktree?.state === 'pending')
    throw new Refusal('This conversation works in a worktree with no branch. Apply its work first.')
  return personsSite(parts, run)
}

const writtenBy = ({ store }: ChangeParts, run: Run) => [
  ...new Set(store.fileChanges.ofConversation(run.key).flatMap(({ path, undone }) => (undone ? [] : path))),
]

function guardOf(parts: ChangeParts, run: Run, approved?: string): Guard {
  const { runs } = parts.store
  const working = runs.liveInTree(run.tree).find(({ root, pause }) => root === run.root && !pause)
  if (working) throw new Refusal(`${working.id} is still at work in this folder. Wait for it, or stop it first.`)
  const busy = runs.phasesIn(run.key).flatMap((phase, index, all): Guard['busy'] => {
    const next = all[index + 1]
    return isLive(phase) && !phase.pause && next?.run === phase.run ? [[phase.at, next.at]] : []
  })
  const hasJobs = parts.hosts.jobs().some((job) => treeOf(job.run) === run.tree)
  return { written: writtenBy(parts, run), busy, hasJobs, approved }
}

/** The conversation's title, and its latest answer. */
export function wordsFor({ store }: ChangeParts, run: Run): Pick<ShipDraft, 'title' | 'body'> {
  const { status, head } = run
  const reply = status === 'completed' ? store.messages.sinceLast('assistant', head)[0]?.message : undefined
  const body = reply?.role === 'assistant' ? sliceWhole(textOf(reply), BODY_LENGTH) : ''
  return { title: oneLine(plainTitle(run), TITLE_LENGTH).replace(/\.$/, ''), body }
}

/** An answer begins with what was done. Its later parts, its code and its questions are for the person alone. */
function commitMessage({ config }: ChangeParts, { title, body }: Pick<ShipDraft, 'title' | 'body'>): string {
  const prose = config.redactUnapproved(body, []).replace(/^```.*?(^```|(?!.))/gms, '')
  const paragraphs = prose
    .replace(/^#+ .*$|\*\*/gm, '')
    .trim()
    .split(/\n\s*\n/)
  const [opening = '', next = ''] = paragraphs.filter((text) => /\S\s+\S/.test(text) && !text.endsWith('?'))
  const kept = [opening, /^([-*]|\d+\.) /.test(next) ? next : ''].filter(
    (text) => text && text.length <= COMMIT_PARAGRAPH_LENGTH,
  )
  return [title, ...kept.map((text) => text.replace(/(?=.{73})(.{1,72}) +/g, '$1\n'))].join('\n\n')
}

export async function draftOf(parts: ChangeParts, run: Run): Promise<ShipDraft> {
  const site = await siteOf(parts, run)
  const { branch, files } = await callGit(parts, 'uncommitted', site)
  const written = new Set(writtenBy(parts, run))
  const isChosen = (path: string) => Boolean(site.own) || written.has(join(site.location.path, path))
  const words = wordsFor(parts, run)
  const listed = files.map((file) => ({ ...file, chosen: isChosen(file.path) }))
  return { branch, files: listed, ...words, message: commitMessage(parts, words) }
}

/** Says so if the work that the person means to commit is still in a subagent's worktree. */
function refuseIfUnapplied({ store }: ChangeParts, run: Run): void {
  const below = store.runs.descendants(run.key).filter(({ messageId }) => messageId === run.messageId)
  const open = below.filter(
    ({ status, worktree }) => status === 'completed' && worktree?.state === 'open' && worktree.summary?.files,
  )
  const picked = open.filter(({ id }) => below.some((pick) => pick.kind === 'pick' && pick.picking.picked?.id === id))
  const keys = (picked.length ? picked : open).map(({ key }) => key)
  if (keys.length) throw new Refusal(`There is nothing to commit yet. Apply the work of ${listPaths(keys)} first.`)
}

export async function commitWork(
  parts: ChangeParts,
  run: Run,
  request: { text: string; files?: string[]; approved?: string },
) {
  const guard = guardOf(parts, run, request.approved)
  const draft = await draftOf(parts, run)
  const files = [
    ...new Set(request.files?.map(posix.normalize) ?? draft.files.flatMap(({ path, chosen }) => (chosen ? path : []))),
  ]
  const changed = new Set(draft.files.map(({ path }) => path))
  const unknown = files.filter((path) => !changed.has(path))
  if (unknown.length) throw new Refusal(`Nothing was committed. These have no change to commit: ${listPaths(unknown)}.`)
  if (!files.length) refuseIfUnapplied(parts, run)
  const made = await callGit(parts, 'commitFiles', {
    ...(await siteOf(parts, run)),
    guard,
    files,
    message: request.text,
  })
  if ('ask' in made) return made
  if (isOnBranch(run)) {
    await withBranch(parts, run.key, (now) => refreshBranch(parts, now))
    await parts.store.write((tx) => tellAgent(tx, run, `The person committed: ${listPaths(files)}.`))
  }
  return { ...made, files }
}

export async function pushWork(
  parts: ChangeParts,
  run: Run,
  approved?: string,
  { forPullRequest = false } = {},
): Promise<UnlessAsked<Pushed>> {
  const guard = guardOf(parts, run, approved)
  // A branch outlasts its folder.
  if (isOnBranch(run) && !run.worktree.checkout)
    return callGit(parts, 'pushBranch', { ...(await personsSite(parts, run)), guard, branch: run.worktree.branch.name })
  return callGit(parts, 'pushBranch', { ...(await siteOf(parts, run)), guard, forPullRequest })
}
