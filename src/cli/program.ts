import { Command, CommanderError, InvalidArgumentError, Option } from 'commander'
import { version } from '../../package.json'
import type { ExportFormat } from '../protocol/api/archive'
import { detailOf, messageOf, Refusal } from '../protocol/errors'
import { MAX_ATTEMPTS, PICKS } from '../protocol/limits'
import { MODES } from '../protocol/permissions'
import { parseAmount } from './input'
import { stopHosts } from './opener'
import { EXIT, exitWhenFlushed, note, printJson } from './output'
import { withEngine } from './session'
import { resume, run } from './work'

let exitCode: number = EXIT.completed
/** A stream of events ends in a result, also when nothing could start. */
let streamsEvents = false

function amount(expected: string, fits: (value: number) => boolean = () => true) {
  return (text: string) => {
    const value = parseAmount(text)
    if (value === undefined || !fits(value)) throw new InvalidArgumentError(`It must be ${expected}.`)
    return value
  }
}

const program = new Command('offshoot')
  .usage('[DIR] | COMMAND [options]')
  .description('An AI agent that delegates to subagents. With no command, opens the window on DIR.')
  .version(version)
  .exitOverride()
  .showHelpAfterError('Add --help to see the usage.')
  .addHelpText(
    'after',
    `
Examples:
  offshoot run "Write a reading guide to docs/"
  offshoot run --model tour "Show me around"       scripted; needs no key
  git diff | offshoot run --agent plan -
  offshoot resume --budget 20

Exit codes: 0 completed, 1 failed or incomplete, 2 bad usage or config, 3 paused at a budget or usage limit, 130 interrupted.`,
  )

/** A command that sets agents to work. */
function working(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .addOption(new Option('--mode <mode>', 'what may run without asking').choices(MODES))
    .option('--cwd <dir>', 'the project (default: this folder)')
    .option(
      '--budget <usd>',
      "the conversation's cap: pause once this much is spent; 0 is unlimited",
      amount('dollars, such as 2.50'),
    )
    .option('--budget-tokens <count>', 'the same budget in tokens', amount('a whole number', Number.isSafeInteger))
    .option('--trust', "load the project's own settings and agents, this once")
    .option('--json', 'write one event per line')
    .hook('preAction', (command) => {
      streamsEvents = command.opts().json === true
    })
}

/** A command that sets no agent to work. */
function reading(name: string, description: string): Command {
  return program.command(name).description(description).option('--json', 'write JSON')
}

const projectScope = () => new Option('--project [dir]', 'only this project (default: all projects)').preset('.')

working('run', 'give the agent a task, and wait until all its subagents are done')
  .argument('[prompt...]', 'the task; "-" or nothing reads it from stdin')
  .option('--model <model>', 'provider/model[:thinking], or a unique fragment')
  .option('--agent <name>', 'the agent to talk to (default: build)')
  .addOption(new Option('--continue', 'add to the latest conversation here').conflicts('conversation'))
  .option('--conversation <id>', 'add to this conversation')
  .option('--workflow <file>', 'run this YAML or JSON workflow, or a saved one by name; the prompt is its input')
  .addOption(
    new Option('--check <command>', 'must pass before the work is done; failures go back to the agent').conflicts(
      'workflow',
    ),
  )
  .addOption(
    new Option('--attempts <n>', 'rivals work on it, each in a worktree, and one is picked for you to apply')
      .argParser(
        amount(`a whole number from 1 to ${MAX_ATTEMPTS}`, (n) => Number.isInteger(n) && n >= 1 && n <= MAX_ATTEMPTS),
      )
      .conflicts('workflow'),
  )
  .addOption(new Option('--pick <rule>', 'how to pick among attempts that pass (default: judge)').choices(PICKS))
  .addOption(
    new Option('--branch <name>', 'work on this new branch, in a worktree').conflicts([
      'continue',
      'conversation',
      'save',
    ]),
  )
  .option('--base <ref>', 'start the branch here (default: the current commit)')
  .option('--with-uncommitted', 'bring your uncommitted work along to the branch')
  .option('--no-save', 'store nothing; the work cannot be resumed')
  .action(async (words, options) => {
    exitCode = await run(words, options)
  })

working('resume', 'continue interrupted or paused work')
  .argument('[id]', 'the conversation (default: the latest such here)')
  .action(async (id, options) => {
    exitCode = await resume(id, options)
  })

reading('list', 'list conversations, pinned ones first and then the newest')
  .addOption(projectScope())
  .option(
    '--limit <count>',
    'list at most this many',
    amount('a whole number above 0', (count) => Number.isSafeInteger(count) && count > 0),
  )
  .action(async (options) => (await import('./reports')).list(options))

reading('show', "print a run's subagents and transcript")
  .argument('<id>', 'a conversation (k3f9a2xq, or a unique start of it) or a subagent (k3f9/s3)')
  .action(async (id, options) => (await import('./show')).show(id, options))

reading('search', 'search all transcripts')
  .argument('<text...>', 'the words to find')
  .addOption(projectScope())
  .action(async (words, options) => (await import('./reports')).search(words.join(' '), options))

reading('usage', 'total the runs, tokens and cost by model, agent and outcome')
  .addOption(projectScope().conflicts('conversation'))
  .option('--conversation <id>', 'only this conversation and its subagents')
  .action(async (options) => (await import('./reports')).usage(options))

reading('agents', 'list the agents that can be used here, with their warnings')
  .option('--cwd <dir>', 'the project (default: this folder)')
  .option('--trust', "include the project's own agents")
  .action(async (options) => (await import('./reports')).agents(options))

reading('commands', 'list the slash commands that can be used here, with their warnings')
  .option('--cwd <dir>', 'the project (default: this folder)')
  .option('--trust', "include the project's own commands")
  .action(async (options) => (await import('./reports')).commands(options))

reading('adopt', 'list your allow rules, MCP servers and hooks in Claude Code and OpenCode, or adopt them')
  .option('--cwd <dir>', 'the project (default: this folder)')
  .addOption(new Option('--all', 'copy them all into your config').conflicts('none'))
  .option('--none', 'stop mentioning them')
  .action(async (options) => (await import('./adopt')).adopt(options))

reading('doctor', 'check the settings, keys, store, sandbox, git and servers, and say what to do')
  .option('--cwd <dir>', 'the project (default: this folder)')
  .option('--trust', "include the project's own settings")
  .action(async (options) => {
    exitCode = await (await import('./doctor')).doctor(options)
  })

reading('changes', 'print the diff of what a conversation or a subagent changed')
  .argument('[id]', 'as for show (default: the latest conversation here)')
  .action(async (id, options) => (await import('./changes')).changes(id, options))

for (const [direction, description] of [
  ['undo', 'put back the files that the latest message changed'],
  ['redo', 'make the changes again that were undone'],
] as const) {
  reading(direction, description)
    .argument('[id]', 'the conversation (default: the latest here)')
    .option('--dry-run', 'only show what it would do')
    .option('--keep <path>', 'leave this file out; may be repeated', (path, paths: string[] = []) => [...paths, path])
    .option('--keep-unsure', 'leave out the files that someone else may have changed')
    .action(async (id, options) => {
      exitCode = await (await import('./changes')).restore(direction, id, options)
    })
}

reading('apply', "merge a subagent's worktree into your files, or finish an apply that was cut off")
  .argument('<id>', 'the subagent, as for show')
  .option('--roll-back', 'take back an apply that was cut off')
  .option('--bring-back', 'apply work that was discarded in the last 7 days')
  .action(async (id, options) => {
    exitCode = await (await import('./changes')).apply(id, options)
  })

reading('discard', "remove a subagent's worktree; its work is kept for 7 days")
  .argument('<id>', 'the subagent, as for show')
  .action(async (id, options) => (await import('./changes')).discard(id, options))

const repeated = (value: string, values: string[] = []) => [...values, value]

/** A command that acts as the person, with their git. */
function shipping(name: string, description: string): Command {
  return reading(name, description)
    .argument('[id]', 'the conversation (default: the latest here)')
    .option('--allow-hooks', 'run git hooks even if an agent has changed them')
}

shipping('commit', "commit a conversation's work, as you")
  .requiredOption('-m, --message <text>', 'the commit message; each further one is a paragraph', repeated)
  .option('--file <path>', "only this file, by its path from the repository's root; may be repeated", repeated)
  .action(async (id, options) => (await import('./ship')).commit(id, options))

shipping('push', "push a conversation's branch, never by force").action(async (id, options) =>
  (await import('./ship')).push(id, options),
)

shipping('pr', "push a conversation's branch, and open a pull request with gh")
  .option('--title <text>', "the title (default: the conversation's)")
  .option('--body <text>', 'the description')
  .option('--draft', 'open it as a draft')
  .action(async (id, options) => (await import('./ship')).pr(id, options))

function account(name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .argument('<name>', 'chatgpt, openrouter, or the name of an MCP server')
    .option('--mcp', 'the name is that of an MCP server')
    .option('--cwd <dir>', 'the project (default: this folder)')
    .option('--trust', "include the project's own servers")
}

account('login', 'sign in to a provider or an MCP server in your browser')
  .option('--no-browser', 'only print the address')
  .action(async (name, options) => (await import('./login')).login(name, options))

account('logout', 'forget a sign-in').action(async (name, options) => (await import('./login')).logout(name, options))

program
  .command('export')
  .description('write a conversation with all its subagents to stdout')
  .argument('<id>', 'the conversation')
  .addOption(
    new Option('--format <format>', 'json can be imported again')
      .choices(['html', 'md', 'json'] satisfies ExportFormat[])
      .default('md'),
  )
  .option('-o, --output <file>', 'write to this file instead')
  .action(async (id, options) => (await import('./archive')).exportRun(id, options))

reading('import', 'add a JSON export as a new conversation, and print its id')
  .argument('<file>', 'the export')
  .action(async (file, options) => (await import('./archive')).importRun(file, options))

const OWNER = 'the link pairs an owner, who may do all that the window can'

program
  .command('serve')
  .description('serve the window to paired browsers and phones, and print a pairing link')
  .argument('[dir]', 'the project for new conversations (default: this folder)')
  .option(
    '--port <number>',
    'the port; 0 picks a free one (default: 7433)',
    amount('a whole number up to 65535', (port) => Number.isInteger(port) && port <= 65_535),
  )
  .option('--host <address>', 'listen here; beyond loopback it needs --cert and --key (default: 127.0.0.1)')
  .option('--cert <file>', 'serve with TLS, with this PEM certificate')
  .option('--key <file>', "the certificate's private key")
  .option('--public-url <url>', 'the https address at which a tunnel offers the page')
  .option('--owner', OWNER)
  .option('--trust', "load the project's own settings and agents, this once")
  .action(async (folder, options) => (await import('./serve')).serve(folder, options))

program
  .command('pair')
  .description('print another pairing link for the page that is being served')
  .option('--owner', OWNER)
  .action(async (options) => (await import('./serve')).pair(options))

reading('devices', 'list the paired devices').action(async (options) => (await import('./serve')).listDevices(options))

program
  .command('revoke')
  .description('unpair a device, and end its connections')
  .argument('<id>', 'the device, as `offshoot devices` lists it')
  .action(async (id) => (await import('./serve')).revoke(id))

program
  .command('acp')
  .description('serve the Agent Client Protocol on stdin and stdout, for an editor')
  .action(async () => withEngine({}, (await import('./acp/serve')).serveAcp))

// A reader that has gone, as after `| head`, or a terminal that has closed, is no failure of ours.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE' || error.code === 'EIO') return
  process.stderr.write(`offshoot: the output could not be written: ${error.message}\n`)
  process.exit(EXIT.failed)
})
process.stderr.on('error', () => {})

try {
  await program.parseAsync(process.argv.slice(2), { from: 'user' })
} catch (error) {
  if (error instanceof CommanderError) exitCode = error.exitCode === 0 ? EXIT.completed : EXIT.badUsage
  else {
    exitCode = error instanceof Refusal ? EXIT.badUsage : EXIT.failed
    note(`offshoot: ${detailOf(error)}`)
    if (streamsEvents) printJson({ type: 'result', status: 'error', exitCode, reason: messageOf(error) })
  }
}
await stopHosts()
await exitWhenFlushed(exitCode)
