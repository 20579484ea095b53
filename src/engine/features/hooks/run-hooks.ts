import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../../../protocol/errors'
import { oneLine, plural } from '../../../protocol/text'
import { clip, widenGaps } from '../../../system/clip'
import { isRecord, parseJson } from '../../../system/documents'
import type { HookRequest } from '../../../workspace/interface'
import { describeHook, type Hook, type HookEvent, matcherOf } from '../../config/hooks/definitions'
import { escapeTags, fromApp } from '../../runtime/notices'
import { modeInForce } from '../../runtime/run-policy'
import type { Session } from '../../runtime/session'
import { awaitWorktree } from '../worktrees/isolate'
import { permitUnconfined, sandboxFor } from './confine'
import { updateTranscript } from './transcript'

const DEFAULT_SECONDS = 60
const MAX_TEXT_BYTES = 10_000
const MODES = { 'read-only': 'plan', ask: 'default', auto: 'acceptEdits', full: 'bypassPermissions' }
/** For these, plain output is context for the model. */
const SPEAKING: HookEvent[] = ['SessionStart', 'UserPromptSubmit', 'SubagentStart']
const CUT_OFF = 'It was cut off, and is not run again.'

/** What one hook came to. Its texts are fit to be stored and sent. */
export interface HookResult {
  /** For the transcript. */
  shown: string
  context?: string
  /** The reason, if it blocks. */
  blocks?: string
  /** The reason, if it ends the run. */
  halts?: string
  /** It was lost with its process, so nobody knows what it would have said. */
  cutOff?: boolean
  ruling?: { action: 'allow' | 'ask'; by: string }
  updatedInput?: Record<string, unknown>
  /** It was sandboxed, so what it says may be an agent's words. */
  mayBeAgents?: boolean
}

/** The run's hooks for an event. Without `names`, the event takes no matcher. */
export function hooksFor(session: Session, event: HookEvent, names?: string[]): Hook[] {
  const { project, profile } = session.run()
  const fits = ({ matcher }: Hook) => !names || names.some((name) => matcherOf(matcher)?.test(name))
  const isCarried = ({ plugin }: Hook) => !plugin || !profile.plugins || profile.plugins.includes(plugin.name)
  return session.config.imports.hooks(project).filter((hook) => hook.event === event && fits(hook) && isCarried(hook))
}

/** Runs them side by side, at most once for `id`: asked again, as after a crash, it answers from the journal. */
export async function runHooks(session: Session, id: string, hooks: Hook[], fields: object): Promise<HookResult[]> {
  const { store, key, signal } = session
  const earlier = store.journal.memo<HookResult[]>(key, id)
  if (earlier) return earlier
  // A first turn does not wait for its worktree, but a hook runs in it.
  await awaitWorktree(session)
  const lost = hooks.map((hook) => ({
    shown: `${session.config.redact(describeHook(hook))}\n${CUT_OFF}`,
    cutOff: true,
  }))
  await store.write((tx) => tx.journal.start(key, id, lost))
  const results = await Promise.all(
    hooks.map((hook) => {
      const result = runHook(session, hook, fields)
      return hook.async ? { shown: `${session.config.redact(describeHook(hook))}\nStarted in the background.` } : result
    }),
  )
  signal.throwIfAborted()
  await store.write((tx) => {
    tx.journal.finish(key, id)
    tx.journal.start(key, id, results)
  })
  return results
}

/** What the model is told of these, or nothing. */
export function toldOf(results: HookResult[], { withBlocks }: { withBlocks: boolean }): string {
  const texts = results.flatMap(({ context, blocks }) => [withBlocks && blocks, context]).filter(Boolean)
  return texts.length ? `${fromApp("One of the person's hooks says:")}\n${escapeTags(texts.join('\n\n'))}` : ''
}

/** Never rejects. */
async function runHook(session: Session, hook: Hook, fields: object): Promise<HookResult> {
  const { runtime, store, config, signal } = session
  const run = session.run()
  let secrets: string[] = []
  const tidy = (text: unknown) =>
    clip(widenGaps(config.redact(config.redactUnapproved(String(text ?? '').trim(), secrets))), MAX_TEXT_BYTES)
  const shown = (...lines: unknown[]) => tidy([describeHook(hook), ...lines].filter(Boolean).join('\n'))
  /** A guard that could not do its work lets nothing through. */
  const hindered = (why: string, ...more: string[]): HookResult => ({
    shown: shown(why, ...more),
    blocks: hook.event === 'PreToolUse' ? tidy(why) : undefined,
  })
  const timeoutSeconds = hook.timeout ?? DEFAULT_SECONDS
  try {
    const variables = {
      CLAUDE_PROJECT_DIR: run.root,
      OFFSHOOT_PROJECT_DIR: run.project,
      ...(run.parent && { OFFSHOOT_SUBAGENT: '1' }),
      ...(hook.plugin && {
        CLAUDE_PLUGIN_ROOT: hook.plugin.root,
        CLAUDE_PLUGIN_DATA: join(config.home, 'plugin-data', hook.plugin.name),
      }),
    }
    const env = await config.commandEnvironment(variables)
    if (env.CLAUDE_PLUGIN_DATA) await mkdir(env.CLAUDE_PLUGIN_DATA, { recursive: true })
    const transcript = updateTranscript(session)
    const input = {
      hook_event_name: hook.event,
      session_id: run.conversation.replace('/', '-'),
      transcript_path: transcript,
      cwd: run.cwd,
      permission_mode: MODES[modeInForce(store, config, run)],
      ...(run.parent && { agent_id: run.id, agent_type: run.profile.agent, agent_transcript_path: transcript }),
      ...fields,
    }
    const stdin = `${config.redact(JSON.stringify(input))}\n`
    const trusted = hook.trustedScripts && { root: run.root, project: run.project, digests: hook.trustedScripts }
    const request = { run: run.key, command: commandLine(hook), cwd: run.cwd, env, stdin, timeoutSeconds, trusted }
    // Its scripts and its environment are on this computer, wherever the run works.
    const start = (sandbox?: HookRequest['sandbox']) =>
      runtime.hosts.hostOf(run.key).call('hook', { ...request, sandbox }, { signal })
    let ended = await start(await sandboxFor(session, hook, variables, transcript))
    while ('sandboxProblem' in ended) {
      const refusal = await permitUnconfined(session, hook, ended.sandboxProblem).catch(messageOf)
      if (refusal) return hindered(`The hook needs approval to run without a sandbox. ${refusal}`)
      ended = await start()
    }
    if ('changedScript' in ended)
      return hindered(
        `${ended.changedScript} has changed since the project was trusted, so the hook cannot run until the change is undone or trusted.`,
      )
    const { exitCode, stdout, stderr, sandboxed } = ended
    if (sandboxed && stdout + stderr)
      secrets = await runtime.hosts.query(
        'secrets',
        { home: config.home, project: run.project, history: 'needed' },
        { signal },
      )
    const confined =
      sandboxed &&
      `It ran in the sandbox, since it ${hook.sandbox ? 'is set to' : `runs ${sandboxed.projectCode} in the project`}. To let it out, give it "sandbox": false in your own config.`

    if (exitCode === null)
      return { shown: shown(`It was stopped, or timed out after ${plural(timeoutSeconds, 'second')}.`) }
    const { value } = stdout.trimStart().startsWith('{') ? parseJson(stdout) : { value: undefined }
    const said = isRecord(value) ? value : undefined
    const specific: Record<string, unknown> = Object(said?.hookSpecificOutput)
    const decision = String(specific.permissionDecision ?? said?.decision).toLowerCase()
    const reason = tidy(specific.permissionDecisionReason ?? said?.reason ?? stderr)
    const blocks = exitCode === 2 || ['deny', 'block'].includes(decision) ? reason || 'It gave no reason.' : undefined
    if (exitCode !== 0 && !blocks) {
      const failed = `It failed with exit code ${exitCode}.`
      if (!sandboxed?.obstacle) return { shown: shown(failed, stderr, confined) }
      return hindered(`The sandbox got in the hook's way: ${sandboxed.obstacle}`, `${failed} ${confined}`)
    }
    const context = tidy(said ? specific.additionalContext : SPEAKING.includes(hook.event) && !blocks ? stdout : '')
    const halts = said?.continue === false ? tidy(said.stopReason) || 'A hook ended the work.' : undefined
    // As with rules, only the person's own can allow, and not with code that an agent can change.
    const allows = ['allow', 'approve'].includes(decision) && !hook.inProject && !hook.plugin && !sandboxed
    const by = `a hook${reason && ` (${oneLine(reason, 200)})`}`
    const updatedInput = isRecord(specific.updatedInput) ? config.redactAll(specific.updatedInput) : undefined
    const update = updatedInput && `Changed the input: ${JSON.stringify(updatedInput)}`
    return {
      shown: shown(
        blocks && `Blocked: ${blocks}`,
        sandboxed?.obstacle && `The sandbox got in its way: ${sandboxed.obstacle}\n${confined}`,
        halts,
        update,
        said ? said.systemMessage : !context && stdout,
        context,
      ),
      ...{ context, blocks, halts, updatedInput, mayBeAgents: sandboxed && true },
      ruling: decision === 'ask' ? { action: 'ask', by } : allows ? { action: 'allow', by } : undefined,
    }
  } catch (error) {
    return { shown: shown(messageOf(error)), cutOff: true }
  }
}

function commandLine({ command, args }: Hook): string {
  const quoted = (word: string) => `"${word.replace(/["\\`]|\$(?!\{CLAUDE_\w+\})/g, '\\$&')}"`
  const line = args ? [command, ...args].map(quoted).join(' ') : command
  // A worktree lacks what git ignores, which is often the hook's own script.
  return line.replace(/(?<=\$\{?)CLAUDE_PROJECT_DIR(?=\}?"?\/\.(claude|offshoot)\/)/g, 'OFFSHOOT_PROJECT_DIR')
}
