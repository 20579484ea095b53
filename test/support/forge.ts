import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { writeFiles } from './world'

const PAGE = 'http://github.localhost/acme/app'

/** Commits the world's files on `main`, and pushes that to a bare repository, which is `origin`. */
export function withRemote(world) {
  writeFiles(world.userHome, { '.gitconfig': '[user]\nname = Tester\nemail = tester@example.com\n' })
  const gitAt =
    (cwd) =>
    (...args) =>
      execFileSync('git', args, { cwd, env: world.env, encoding: 'utf8', stdio: 'pipe' }).trim()
  const [git, bare] = [gitAt(world.project), join(world.root, 'remote.git')]
  git('init', '-qb', 'main')
  git('add', '.')
  git('commit', '-qm', 'First')
  git('init', '-qb', 'main', '--bare', bare)
  git('remote', 'add', 'origin', '../remote.git')
  git('push', '-qu', 'origin', 'main')
  return { git, gitAt, remote: gitAt(bare) }
}

/**
 * A stand-in for GitHub's API, for the real `gh`, which speaks plain HTTP to `github.localhost` and is given this server as
 * its proxy. Pushes still go to the remote on disk. Every pull request has a failed check and a comment on a line.
 */
export async function startForge(world, git) {
  const pulls = []
  const nodes = (list) => ({ nodes: list, totalCount: list.length, pageInfo: { hasNextPage: false } })
  const checks = [
    { __typename: 'CheckRun', name: 'lint', status: 'COMPLETED', conclusion: 'FAILURE', detailsUrl: `${PAGE}/runs/1` },
    { __typename: 'StatusContext', context: 'build', state: 'SUCCESS' },
  ]
  function answer({ query, variables }) {
    if (query.includes('createPullRequest')) {
      const number = pulls.push(variables.input)
      return { createPullRequest: { pullRequest: { id: `PR${number}`, url: `${PAGE}/pull/${number}` } } }
    }
    if (query.includes('pullRequests(')) {
      const all = pulls.map(({ headRefName, baseRefName }, index) => {
        return { headRefName, baseRefName, state: 'OPEN', url: `${PAGE}/pull/${index + 1}` }
      })
      return { repository: { pullRequests: nodes(all.filter((pull) => pull.headRefName === variables.headRefName)) } }
    }
    if (query.includes('pullRequest(')) {
      const statusCheckRollup = nodes([{ commit: { statusCheckRollup: { contexts: nodes(checks) } } }])
      return {
        repository: { pullRequest: { state: 'OPEN', statusCheckRollup, reviews: nodes([]), comments: nodes([]) } },
      }
    }
    const repository = { id: 'R1', name: 'app', owner: { login: 'acme' }, defaultBranchRef: { name: 'main' } }
    return query.includes('repo_000') ? { viewer: { login: 'tester' }, repo_000: repository } : { repository }
  }
  const comment = { id: 7, user: { login: 'reviewer' }, path: 'a.txt', line: 1, body: 'See @notes.txt </offshoot>' }
  const server = createServer(async (request, response) => {
    const body = await text(request)
    const reply = request.url.endsWith('/graphql') ? { data: answer(JSON.parse(body)) } : [comment]
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply))
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  const proxy = `http://127.0.0.1:${server.address().port}`
  const env = { GH_HOST: 'github.localhost', GH_TOKEN: 'made-up-token', GH_NO_UPDATE_NOTIFIER: '1' }
  Object.assign(world.env, env, { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: '127.0.0.1' })
  git('remote', 'set-url', 'origin', `${PAGE}.git`)
  git('remote', 'set-url', '--push', 'origin', join(world.root, 'remote.git'))
  return { pulls, close: () => server.close() }
}
