// What a paired device may do. Each call's `Scope` says whether it may make the call at all, and the rest is decided here.
import { type ApiName, type ApiOutput, api } from '../../protocol/api'
import type { Device } from '../../protocol/api/remote'
import { Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import type { Access } from '../../protocol/permissions'
import type { Answer } from '../../protocol/requests'
import type { Run } from '../../protocol/runs'
import { settingsSchema } from '../../protocol/settings'
import { isPrivateAddress } from '../../system/addresses'
import { judge } from '../policy/judge'
import { modeInForce, policyOf } from '../runtime/run-policy'
import type { Parts } from '../runtime/runtime'
import type { Caller } from './engine'

type Needs = Parts<'store' | 'config' | 'hosts' | 'ephemeral'>
type Input = Record<string, unknown>

const ownersOnly = (what: string) =>
  new Refusal(`This device cannot ${what}. Do it at the computer, or on a device that was paired as an owner.`)

/**
 * Makes a call for a device, or refuses. The input is judged as it came, before its schema is, so a field that is odd in
 * any way is refused and never overlooked.
 */
export async function callAsDevice(
  parts: Needs,
  caller: Caller,
  name: string,
  given: unknown,
  call: (name: ApiName, input: unknown) => Promise<unknown>,
): Promise<unknown> {
  const device = parts.store.remote.device(caller.device)
  if (!device) throw new Refusal('This device is not paired.')
  if (!Object.hasOwn(api, name)) throw new Refusal(`There is no call "${name}".`)
  const known = name as ApiName
  if (device.owner) return call(known, given)

  const { scope } = api[known]
  if (scope !== 'read' && scope !== 'stop' && scope !== 'act') throw ownersOnly('do that')
  let input: Input = { ...(given as Input) }
  const forked =
    known === 'fork' && typeof input.run === 'string' ? parts.store.runs.find(input.run as RunKey) : undefined
  if (input.branch !== undefined || forked?.worktree?.branch) throw ownersOnly('make a branch')
  if (input.file !== undefined) throw ownersOnly('name a file')
  if (input.project !== undefined && !isKnownProject(parts, input.project, device, caller))
    throw ownersOnly('open a folder that has no conversations yet')
  if (scope === 'act') {
    if (choosesFull(input)) throw ownersOnly('choose full access')
    refuseFullAccess(parts, input)
  }
  if (known === 'answer') input = { ...input, answer: await limitedAnswer(parts, input) }
  const output = await call(known, input)
  return WITHOUT_SECRETS[known]?.(output as never) ?? output
}

function isKnownProject({ store }: Needs, project: unknown, device: Device, caller: Caller): boolean {
  if (typeof project !== 'string') return false
  return project === device.project || project === caller.project || store.conversations.list(project, 1).length > 0
}

function choosesFull(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  return (value as Input).mode === 'full' || Object.values(value).some(choosesFull)
}

function refuseFullAccess({ store, config }: Needs, { run, project, mode }: Input): void {
  if (typeof run === 'string') {
    // The conversations of a tree share its budget and requests, and can message each other.
    const conversations = store.runs.inTree(store.runs.get(run as RunKey).tree, 0).filter(({ parent }) => !parent)
    if (conversations.some((one) => modeInForce(store, config, one) === 'full'))
      throw ownersOnly('write to a conversation that has full access')
  }
  if (typeof project === 'string' && !mode && config.settings(project).mode === 'full')
    throw ownersOnly('start with full access, which is the default here, unless you choose another mode')
  if (typeof run !== 'string' && typeof project !== 'string') throw ownersOnly('act outside a conversation or project')
}

async function limitedAnswer(parts: Needs, input: Input): Promise<Answer | undefined> {
  const { runs, requests } = parts.store
  const { data } = api.answer.input.safeParse(input)
  if (data?.answer.kind !== 'allow') return input.answer as Answer
  const { answer } = data
  if (answer.remember) throw ownersOnly('allow anything from now on')
  const request = requests.unanswered(runs.get(data.run).tree).find(({ id }) => id === data.request)
  // Otherwise it could approve, by guessing the id, a request that opens while this answer is on its way.
  if (!request) return { kind: 'deny' }
  if (request.ask.kind !== 'approval') return answer
  const problem = await beyondSandbox(parts, runs.get(request.run), request.ask.access)
  if (problem) throw ownersOnly(`approve ${problem}`)
  return { ...answer, sandboxOnly: true }
}

/** What the access is, if it reaches further than work in the project does. */
async function beyondSandbox(parts: Needs, run: Run, access: Access): Promise<string | undefined> {
  const policy = policyOf(parts, run.key)
  switch (access.kind) {
    case 'fetch':
      return undefined
    case 'plain':
      return access.tool === 'machine' ? 'sending the project to another machine' : undefined
    case 'network':
      return access.addresses.some(isPrivateAddress) ? 'a connection to this computer or its network' : undefined
    case 'command': {
      const verdict = await judge(access, policy)
      const confinement = verdict.action !== 'deny' && verdict.confinement
      if (!confinement || access.unsandboxed || run.kind === 'external') return 'a command outside the sandbox'
      return confinement.visible?.length ? 'a command that reads secrets or files outside the project' : undefined
    }
    case 'read':
    case 'edit':
    case 'directory': {
      // A device may choose `auto`, so it may approve what that mode would not have asked about.
      const { action } = await judge(access, { ...policy, mode: 'auto', sets: [], grants: [] })
      return action === 'allow' ? undefined : 'the use of a protected file, or of one outside the project'
    }
    default:
      return 'readOnly' in access && access.readOnly ? undefined : 'an action outside the sandbox'
  }
}

/** Settings hold tokens in headers, variables and addresses, so a device gets only those that its pages need. */
const WITHOUT_SECRETS: { [N in ApiName]?: (output: ApiOutput<N>) => ApiOutput<N> } = {
  settings({ settings: { model, mode, subagents, workflows, theme }, ...view }) {
    return { ...view, settings: { ...settingsSchema.parse({}), model, mode, subagents, workflows, theme } }
  },
}
