// Pull requests, through the person's `gh`. It runs in their checkout, and never in a worktree.
import type { PullRequest } from '../../protocol/branches'
import { Refusal } from '../../protocol/errors'
import { lastBytes } from '../../system/clip'
import type { BranchParams } from './methods'
import { Person } from './person'

const NO_GH = 'The GitHub CLI, gh, is not installed.'
const PULL_URL = /https?:\/\/([^/\s]+)\/([^/\s]+\/[^/\s]+)\/pull\/(\d+)/
const TIMEOUT_MS = 60_000
const LOG_BYTES = 8000

/** A remote's web page, without any credentials. Undefined for one on disk. */
function pageOf(remote: string): URL | undefined {
  const url = URL.parse(remote.includes('://') ? remote : remote.replace(/^([^/:]{2,}):\/?/, 'ssh://$1/'))
  if (!url?.hostname) return undefined
  const origin = url.protocol.startsWith('http') ? url.origin : `https://${url.hostname}`
  return new URL(origin + url.pathname.replace(/(\.git)?\/?$/, ''))
}

function linkTo(page: URL, branch: string, base?: string): string {
  const query = (fields: Record<string, string | undefined>) =>
    new URLSearchParams(Object.entries(fields).filter((field): field is [string, string] => Boolean(field[1])))
  if (page.hostname.includes('gitlab'))
    return `${page}/-/merge_requests/new?${query({ 'merge_request[source_branch]': branch, 'merge_request[target_branch]': base })}`
  if (page.hostname.includes('bitbucket')) return `${page}/pull-requests/new?${query({ source: branch, dest: base })}`
  const range = [base ?? [], branch].flat().map((name) => name.split('/').map(encodeURIComponent).join('/'))
  return `${page}/compare/${range.join('...')}?expand=1`
}

export async function createPullRequest(request: BranchParams<'createPullRequest'>) {
  const { branch, remote, title, body, draft } = request
  const person = new Person(request, request.project)
  // A base that is a tag or a commit leaves the choice to the forge.
  const ref =
    request.base &&
    (await person.ask('rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', request.base))
  const base = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)$/.exec(ref ?? '')?.[1]
  const page = pageOf(await person.ask('config', '--get', `remote.${remote}.url`))
  // Where there is an `upstream`, gh opens it there, and must be told whose fork has the branch.
  const isFork = page && remote !== 'upstream' && (await person.ask('config', '--get', 'remote.upstream.url'))
  const head = isFork ? `${page.pathname.split('/')[1]}:${branch}` : branch
  const options = [
    `--head=${head}`,
    `--title=${title}`,
    '--body-file=-',
    base ? `--base=${base}` : [],
    draft ? '--draft' : [],
  ]
  const { ok, isMissing, stdout, said } = await person.run('gh', ['pr', 'create', ...options.flat()], body, TIMEOUT_MS)
  const url = PULL_URL.exec(ok ? stdout : said.includes('already exists') ? said : '')?.[0]
  if (url) return { url }
  const problem = isMissing ? NO_GH : `gh said: ${said}`
  const link = page && linkTo(page, branch, base)
  if (link && (isMissing || said.includes('known GitHub host'))) return { url: link, problem }
  const instead = link ? `\nYou can open one at ${link}` : ''
  throw new Refusal(`${branch} was pushed to ${remote}, but no pull request was opened. ${problem}${instead}`)
}

interface Viewed {
  state: string
  statusCheckRollup:
    | Partial<Record<'name' | 'context' | 'conclusion' | 'state' | 'detailsUrl' | 'targetUrl', string>>[]
    | null
  reviews: Remark[]
  comments: Remark[]
}
interface Remark {
  id: string
  author?: { login: string }
  body: string
}
interface LineRemark {
  id: number
  user?: { login: string }
  body: string
  path: string
  line?: number
  original_line?: number
}

function checkState(verdict = ''): PullRequest['checks'][number]['state'] {
  if (['SUCCESS', 'NEUTRAL', 'SKIPPED'].includes(verdict)) return 'passed'
  return ['', 'PENDING', 'EXPECTED'].includes(verdict) ? 'pending' : 'failed'
}

export async function readPullRequest(request: BranchParams<'readPullRequest'>): Promise<PullRequest> {
  const { url } = request
  const [, host, repository, number] = PULL_URL.exec(url) ?? []
  const gh = async (...args: string[]) => {
    const { ok, isMissing, stdout, said } = await new Person(request, request.project).run('gh', args, '', TIMEOUT_MS)
    if (!ok) throw new Refusal(`The pull request could not be read. ${isMissing ? NO_GH : `gh said: ${said}`}`)
    return stdout
  }
  const [view, lines] = await Promise.all([
    gh('pr', 'view', url, '--json=state,statusCheckRollup,reviews,comments'),
    gh('api', `--hostname=${host}`, '--paginate', '--jq=.[]', `repos/${repository}/pulls/${number}/comments`),
  ])
  const { state, statusCheckRollup, reviews, comments }: Viewed = JSON.parse(view)
  const onLines = lines.split('\n').flatMap((line): LineRemark[] => (line ? [JSON.parse(line)] : []))
  return {
    number: Number(number),
    url,
    state: state.toLowerCase() as PullRequest['state'],
    checks: (statusCheckRollup ?? []).map((check) => ({
      name: check.name ?? check.context ?? '',
      state: checkState(check.conclusion || check.state),
      url: check.detailsUrl ?? check.targetUrl ?? '',
    })),
    comments: [
      ...[...reviews, ...comments].map(({ id, author, body }) => ({ id, author: author?.login ?? '', text: body })),
      ...onLines.map(({ id, user, body, path, line, original_line }) => ({
        id: String(id),
        author: user?.login ?? '',
        text: body,
        place: [path, line ?? original_line ?? []].flat().join(':'),
      })),
    ].filter(({ text }) => text.trim()),
  }
}

export async function readCheckLog(request: BranchParams<'readCheckLog'>): Promise<string> {
  const job = /\/actions\/runs\/\d+\/jobs?\/(\d+)/.exec(request.url)?.[1]
  if (!job) return ''
  const args = ['run', 'view', `--job=${job}`, '--log-failed']
  return lastBytes((await new Person(request, request.project).run('gh', args, '', TIMEOUT_MS)).stdout, LOG_BYTES)
}
