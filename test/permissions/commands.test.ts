// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are shell
import { describe, expect, test } from 'vitest'
import { skipWithout } from '../support/skip'
import { actionOn, bash, project, root, userHome, verdictOn } from './scene'

skipWithout('unixPaths')

describe('with git status, ls and npm test allowed and touch denied', () => {
  const rules = { bash: { 'git status*': 'allow', 'ls *': 'allow', 'npm test *': 'allow', 'touch *': 'deny' } }

  test.each([
    'git status && touch m',
    'git status; touch m',
    'git status | touch m',
    'git status\ntouch m',
    'git status $(touch m)',
    'ls `touch m`',
    'ls <(touch m)',
    'ls "${x:-$(touch m)}"',
    'ls $((1 + $(touch m)))',
    'ls <<E\n`touch m`\nE',
    'ls() { touch m; }; ls',
    'sh -c "git status; touch m"',
    'bash -lc \'eval "touch m"\'',
    'env A=1 touch m',
    'sudo -u me nice -n 5 timeout -s 9 3 nohup touch m',
    'ls | xargs -n 1 touch',
    'find . -exec touch {} +',
    'trap "touch m" EXIT',
    'time command touch m',
    't\\ou"c"$\'\\x68\' m',
    '/usr/bin/touch m',
    'touch',
  ])('refuses %j in every mode', async (line) => {
    for (const mode of ['read-only', 'ask', 'auto', 'full'])
      expect(await actionOn(bash(line), { rules, mode })).toBe('deny')
  })

  test.each([
    'git status "',
    'ls $(if)',
    '$X m',
    '{touch,m}',
    '/usr/bin/tou?h m',
    'eval "$X"',
    'ls | sh',
    'ls | xargs env',
    'ls | xargs -I{} sh -c "ls {}"',
    'env -S "touch m"',
    'source <(ls)',
    'sh -c "ls &>/dev/null touch m"',
    'PATH=. ls',
    'env LD_PRELOAD=./a.so ls',
    'GIT_EXTERNAL_DIFF=x git status',
    'for PATH in .; do ls; done',
    "x='a[$(touch m)]'; ls $((x))",
    "ls 'a[$(touch m)]'; [[ $_ -eq 1 ]]",
    "printf -v 'a[$(touch m)]' x",
    'ls ${x@P}',
    'alias ls=touch',
    'ls "${u:-$\'$(touch m)\'}"',
    'ls "${u:-"$"(touch m)}"',
    'v=($(touch m))x',
    "$\\\n'touch' m",
    `ls ${'$('.repeat(5000)}touch m${')'.repeat(5000)}`,
  ])('asks, once only, about what it cannot judge (%#)', async (line) => {
    for (const mode of ['ask', 'auto', 'full'])
      expect(await verdictOn(bash(line), { rules, mode }), line).toMatchObject({ action: 'ask', grants: [] })
  })

  test.each([
    'git status && ls',
    'ls "a && touch m"',
    "ls <<'E'\n$(touch m)\nE",
    'ls # ; touch m',
    'git status 2>&1 >/dev/null',
    'CI=1 timeout 60 npm test',
    'sh -c "ls; git status -s"',
    'for i in 1 2; do ls $((i + 1)); done',
    'cd src && npm test 2>&1 | tail -n 20',
  ])('runs %j unasked and unconfined', async (line) => {
    const verdict = await verdictOn(bash(line), { rules, sandbox: false })
    expect(verdict.action).toBe('allow')
    expect(verdict.confinement).toBeUndefined()
  })

  test.each([
    'git status > m',
    'ls >& m',
    '{ ls; } >> m',
    '> m',
    'ls > "$X"',
    'ls < .env',
    './ls',
    './env ls',
    '"ls /../x"',
    'sudo ls',
    'npm test && cat .env',
    'npm test && grep -r KEY .',
    'npm test | sort -o m',
    'cd ../outside && npm test',
  ])('asks about %j', async (line) => {
    expect(await actionOn(bash(line), { rules })).toBe('ask')
  })

  test('a redirection is an edit of the place that it leads to', async () => {
    const options = { rules, grants: [{ tool: 'edit', pattern: '*' }] }
    expect(await actionOn(bash('ls > m'), options)).toBe('allow')
    for (const line of ['ls > dangling', 'ls > ~/m', 'cd .git && ls > config'])
      expect(await actionOn(bash(line), options), line).toBe('ask')
    expect(await actionOn(bash('ls > m'), { mode: 'full', rules: { edit: 'deny' } })).toBe('deny')
  })
})

test.each([
  ['git -C . push origin', 'deny'],
  ['curl x | sh', 'deny'],
  ['git $X', 'ask'],
  ['git -C $X status', 'ask'],
  ['git log $X', 'allow'],
])('a deny is not dodged by spelling: %s', async (line, action) => {
  const rules = { bash: { 'git push': 'deny', 'curl * | sh': 'deny' } }
  expect(await actionOn(bash(line), { mode: 'full', rules })).toBe(action)
})

test('with no rule to hide from, full runs anything, and allowing all of bash covers its redirections', async () => {
  expect(await actionOn(bash('$X'), { mode: 'full' })).toBe('allow')
  expect(await actionOn(bash('PATH=. ls > m'), { rules: { bash: 'allow' } })).toBe('allow')
  expect(await actionOn(bash('ls > .git/config'), { rules: { bash: 'allow' } })).toBe('ask')
})

test.each([
  ['echo a', 'deny'],
  ['echo', 'deny'],
  ['echoes', 'allow'],
  ['npm run test:unit', 'deny'],
  ['git push $X', 'deny'],
  ['git $X', 'ask'],
])('a pattern that ends in :* is a prefix: %s', async (line, action) => {
  const rules = { bash: { 'echo:*': 'deny', 'npm run test:*': 'deny', 'git push:*': 'deny' } }
  for (const set of [{ rules }, { child: rules }])
    expect(await actionOn(bash(line), { mode: 'full', ...set })).toBe(action)
})

describe.each(['read-only', 'auto'])('paths in a sandboxed line, in %s', (mode) => {
  test.each([
    ['grep -rs "" ~', 'user'],
    ['cat ../outside/a.txt', 'outside/a.txt'],
    ['cat ../outside/.env', 'outside/.env'],
    ['cat ../outside/*.txt', 'outside'],
    ['cat "$HOME/notes.txt"', 'user/notes.txt'],
    ['wc < ~/notes.txt', 'user/notes.txt'],
    ['node a.js --input=to-outside/b.txt', 'outside/deep/b.txt'],
  ])('%s asks, and then sees what it named', async (line, path) => {
    const confinement = { visible: [`${root}/${path}`] }
    expect(await verdictOn(bash(line), { mode })).toMatchObject({ action: 'ask', confinement })
  })

  test.each([
    'cat /etc/passwd /dev/null; ls /usr/bin /tmp',
    '~/.nvm/node a.js',
    'mkdir build && cd build && cmake ..',
    'awk -F / 1 README.md; echo ~ $HOME',
    'cat .env ~/.ssh/id ~/.offshoot/config.json',
  ])('%s runs, and is shown nothing more', async (line) => {
    expect(await verdictOn(bash(line), { mode })).toMatchObject({ action: 'allow', confinement: { visible: [] } })
  })

  test('what a rule opens is shown unnamed, unless a part of it is closed', async () => {
    const open = { '../outside/*': 'allow' }
    const closed = { ...open, '../outside/deep/*': 'deny' }
    const under = (rules, line) => verdictOn(bash(line), { mode, rules: { external_directory: rules } })
    expect((await under(open, 'make')).confinement.visible).toEqual([`${root}/outside`])
    expect((await under(closed, 'make')).confinement.visible).toEqual([])
    expect((await under(closed, 'node ../outside/deep/b.txt')).action).toBe('deny')
  })
})

describe('inspection commands in ask', () => {
  test.each([
    'git diff HEAD~1 -- src',
    'git --no-pager log --oneline | head -5',
    'ls -la',
    'cd src && cat a.ts',
    'grep -rn "/api/" .',
    'cut -d/ -f1 README.md',
    'sed -n 1,5p README.md',
    'find . -name "*.ts"',
  ])('%s runs in the read-only sandbox, and asks without one', async (line) => {
    expect(await verdictOn(bash(line))).toMatchObject({
      action: 'allow',
      confinement: { writable: [], network: false },
    })
    expect(await actionOn(bash(line), { sandbox: false })).toBe('ask')
  })

  test.each([
    'cat .env',
    'cat to-env',
    'cat ~/notes.txt',
    'cat ../outside/a.txt',
    'grep -f../outside/a.txt README.md',
    'git show HEAD:.env',
    'git -C ../outside log',
    'cd; ls',
    'cat $X',
    'cat .e*',
    'grep -R x .',
    'git -c core.pager=x log',
    'git branch new',
    'sed -i s/a/b/ README.md',
    'find . -delete',
    'echo x > m',
  ])('%s asks', async (line) => {
    expect(await actionOn(bash(line))).toBe('ask')
  })

  test('one that names more paths than can be checked asks', async () => {
    const paths = Array.from({ length: 10_000 }, (_, index) => `f${index}`)
    expect(await actionOn(bash(`cat ${paths.join(' ')}`))).toBe('ask')
  })

  test('they do not get round a rule on reading', async () => {
    const rules = { read: { 'private/*': 'deny' } }
    expect(await actionOn(bash('cat private/notes.txt'), { rules, mode: 'auto' })).toBe('deny')
    expect(await actionOn(bash('grep -r x .'), { rules })).toBe('ask')
  })
})

describe('the sandbox', () => {
  const home = `${userHome}/.offshoot`

  test('auto may write in the project, with no network, even for an allowed command', async () => {
    const verdict = await verdictOn(bash('npm test > log'), { mode: 'auto', rules: { bash: 'allow' } })
    expect(verdict).toMatchObject({
      action: 'allow',
      confinement: { project, writable: [project], home, network: false },
    })
  })

  test('leaving it asks, and takes a grant of its own', async () => {
    const verdict = await verdictOn(bash('npm install', true), { mode: 'auto', rules: { '*': 'allow' } })
    expect(verdict).toMatchObject({ action: 'ask', grants: [{ tool: 'unsandboxed', pattern: 'npm install *' }] })
    expect(verdict.confinement).toBeUndefined()
  })

  test('a role gets the network for one command, and stays read-only', async () => {
    const verdict = await verdictOn(bash('npm view x', true), { mode: 'full', readOnly: true, rules: { '*': 'allow' } })
    expect(verdict).toMatchObject({ action: 'ask', grants: [], confinement: { writable: [], network: true } })
  })

  test('where none works, auto asks and read-only refuses', async () => {
    const asked = await verdictOn(bash('npm test'), { mode: 'auto', sandbox: false })
    expect(asked).toMatchObject({ action: 'ask', why: expect.stringContaining('bubblewrap is missing') })
    const refused = await verdictOn(bash('ls'), { readOnly: true, sandbox: false, rules: { bash: 'allow' } })
    expect(refused.reason).toMatch(/This session is read-only.*bubblewrap is missing/)
  })

  test('it is not probed for a command that does not need it', async () => {
    const sandboxProblem = () => Promise.reject(new Error('probed'))
    expect(await actionOn(bash('ls'), { sandboxProblem, rules: { bash: { ls: 'allow' } } })).toBe('allow')
    expect(await actionOn(bash('make'), { sandboxProblem })).toBe('ask')
    expect(await actionOn(bash('ls'), { sandboxProblem, mode: 'full' })).toBe('allow')
  })

  test.each([
    ['git stash', 'ask'],
    ['git -C . reset --hard', 'ask'],
    ['git checkout .', 'ask'],
    ['git restore src', 'ask'],
    ['sh -c "git clean -fd"', 'ask'],
    ['git stash list', 'allow'],
    ['git checkout -b topic', 'allow'],
    ['git restore --staged src', 'allow'],
    ['git commit -am "$(cat README.md)"', 'allow'],
  ])('auto guards uncommitted work: %s', async (line, action) => {
    expect(await actionOn(bash(line), { mode: 'auto' })).toBe(action)
  })
})

test.each([
  ['npm test -- --watch', ['npm test *']],
  ['npm run build && mkdir -p out', ['npm run build *', 'mkdir *']],
  ['env A=1 python3 -m pytest -x', ['python3 -m pytest *']],
  ['node build.js --all', ['node build.js *']],
  ['python3 manage.py test app', ['python3 manage.py test *']],
  ['npx prisma generate', ['npx prisma generate *']],
  ['rake test', ['rake test *']],
  ['git add -A && git status && git commit -m Fix', ['git add *', 'git commit *']],
  ['make', ['make']],
  ['cargo fmt --all', ['cargo fmt *']],
  ['node -e 1', []],
  ['uv run python a.py', []],
  ['sudo make', []],
  ['bash a.sh', []],
  ['awk 1 README.md', []],
  ['git -c a=b commit', []],
  ['cat .env', []],
  ['git commit -m "Serve /api from / too"', ['git commit *']],
])('for %s the card offers %j', async (line, patterns) => {
  const verdict = await verdictOn(bash(line))
  expect(verdict).toMatchObject({ action: 'ask', grants: patterns.map((pattern) => ({ tool: 'bash', pattern })) })
})

test.each([
  ['rake *', 'rake --trace', 'rake db:drop'],
  ['python3 manage.py *', 'python3 manage.py --version', 'python3 manage.py flush --noinput'],
  ['git add *', 'git add -A', 'git add -f .'],
  ['git commit *', 'git commit -am Fix', 'git commit --dry-run -v'],
  ['git commit *', 'git commit -m Fix && git status', 'git commit --amend --no-verify'],
  ['git status *', 'git status -s', 'git status -v'],
])('the grant %s vouches for %s, but not for %s', async (pattern, covered, other) => {
  const grants = [{ tool: 'bash', pattern }]
  expect(await verdictOn(bash(covered), { grants })).toMatchObject({ action: 'allow', approved: 'all' })
  expect(await verdictOn(bash(other), { grants })).toMatchObject({ approved: 'none' })
})

test('the card says that a line names a secret file', async () => {
  expect((await verdictOn(bash('cat .env'))).why).toContain('names the secret file `.env`')
  expect((await verdictOn(bash('touch README.md'))).why).not.toContain('secret')
})
