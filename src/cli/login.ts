import { spawn } from 'node:child_process'
import type { Client } from '../protocol/api'
import type { Account } from '../protocol/api/sign-ins'
import { Refusal } from '../protocol/errors'
import { CHATGPT } from '../protocol/models'
import { platform } from '../system/platform'
import { note } from './output'
import { enterProject, projectAt, withEngine } from './session'

interface Options {
  mcp?: boolean
  cwd?: string
  trust?: boolean
  browser?: boolean
}

const PROVIDERS = new Map([
  ['chatgpt', CHATGPT],
  [CHATGPT, CHATGPT],
  ['openrouter', 'openrouter'],
])

async function accountOf(client: Client, name: string, options: Options): Promise<Account> {
  const provider = options.mcp ? undefined : PROVIDERS.get(name.toLowerCase())
  if (provider) return { kind: 'provider', name: provider }
  const project = projectAt(options.cwd)
  await enterProject(client, project, options.trust)
  const { servers } = await client.call('mcpServers', { project })
  if (servers.some((server) => server.name === name)) return { kind: 'server', name, project }
  const known = ['chatgpt', 'openrouter', ...servers.map((server) => server.name)]
  throw new Refusal(
    `"${name}" is neither a provider with a sign-in nor an MCP server. Name one of: ${known.join(', ')}.`,
  )
}

export function login(name: string, options: Options): Promise<void> {
  return withEngine({ ephemeral: true }, async (engine) => {
    const { url } = await engine.call('beginSignIn', await accountOf(engine, name, options))
    note(`Open this address in a browser on this machine to sign in:\n${url}`)
    if (options.browser && process.stderr.isTTY) openInBrowser(url, await engine.commandEnvironment())
    await engine.call('awaitSignIn', { url })
    note(`Signed in to ${name}.`)
  })
}

export function logout(name: string, options: Options): Promise<void> {
  return withEngine({ ephemeral: true }, async (engine) => {
    await engine.call('signOut', await accountOf(engine, name, options))
    note(`Signed out of ${name}.`)
  })
}

/** No shell sees the address. If this fails, the person still has it in print. */
function openInBrowser(url: string, env: Record<string, string>): void {
  const [program, ...args] = platform.browserOpener
  spawn(program, [...args, url], { env, stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref()
}
