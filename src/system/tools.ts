// What is known of developers' tools by their names. Grants, hooks and MCP servers all go by this table.

interface Traits {
  /**
   * It finds code, or settings that name code, in its working directory, so that any change there may be what it runs.
   * A list gives the first arguments with which it does.
   */
  runsProject?: true | string[]
  /** Its first argument is a subcommand, a target or a package, and so belongs to the name of what runs. */
  hasSubcommands?: true
  /** The words after which the name of another program follows, as `exec` in `npm exec rimraf`. Empty if it does at once. */
  launches?: string[]
}

const BUILDS: Traits = { runsProject: true, hasSubcommands: true }
const EXECUTES = ['exec', 'x', 'dlx']
const RUNS = ['run', 'tool run']

const TABLE: [names: string, Traits][] = [
  ['npx bunx uvx', { ...BUILDS, launches: [''] }],
  ['pnpx', { runsProject: true, launches: [''] }],
  ['npm pnpm yarn bun bundle', { ...BUILDS, launches: EXECUTES }],
  ['uv pipx poetry conda', { ...BUILDS, launches: RUNS }],
  ['make just cargo go mvn gradle dotnet docker podman pip pip3', BUILDS],
  ['deno tsx ts-node java task rake composer mix tox nox', { runsProject: true }],
  ['pytest jest vitest mocha rspec phpunit eslint prettier mypy pylint rubocop', { runsProject: true }],
  ['lint-staged lefthook overcommit pre_commit', { runsProject: true }],
  ['pre-commit', { runsProject: ['run'] }],
  ['python', { runsProject: ['-m', '-c', '-'] }],
  ['git gh kubectl brew apt apt-get terraform aws gcloud az', { hasSubcommands: true }],
]
const TRAITS = new Map(TABLE.flatMap(([names, traits]) => names.split(' ').map((name) => [name, traits])))

const traitsOf = (name: string): Traits => TRAITS.get(name) ?? {}

/** In doubt it does, so the name may be in any letter case, or end in a version or as on Windows. */
export function runsProject(name: string, firstArgument = ''): boolean {
  const { runsProject = [] } = traitsOf(name.toLowerCase().replace(/(?<=^python)[\d.]*(\.exe)?$|\.(exe|cmd|bat)$/, ''))
  return runsProject === true || runsProject.includes(/^-[mc]/.exec(firstArgument)?.[0] ?? firstArgument)
}

export function hasSubcommands(name: string): boolean {
  return traitsOf(name).hasSubcommands ?? false
}

/** Whether the word after these is a program, rather than a subcommand or one of the project's scripts. */
export function launchesNext([name = '', ...rest]: string[]): boolean {
  return traitsOf(name).launches?.includes(rest.join(' ')) ?? false
}

/** The first tool that runs the project's code among the words of a shell script, outside its comments. */
export function runnerIn(script: string): string | undefined {
  const words = script.replace(/#.*/g, '').matchAll(/(?<![\w./-])\w[\w.-]*(?= (\S*)|$)/gm)
  return words.find(([name, next]) => runsProject(name, next))?.[0]
}
