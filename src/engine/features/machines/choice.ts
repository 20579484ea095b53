// Which machines a job may run on, and the person's leave to send their project there.
import { Refusal } from '../../../protocol/errors'
import type { Job } from '../../../protocol/jobs'
import { ANY_MACHINE, THIS_MACHINE } from '../../../protocol/machines'
import type { Profile } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { platform } from '../../../system/platform'
import type { Config } from '../../config/config'
import type { Caller } from '../../runtime/profile'
import { authorize } from '../../runtime/requests'
import type { Requester } from '../../runtime/tool'
import type { ChangeParts } from '../changes/workspace'
import { isRepository } from '../worktrees/isolate'

/** Undefined for a job that stays here, or with its caller. `own` has the machine that its agent names. */
export async function machinesFor(parts: ChangeParts, caller: Caller, job: Job, own: Profile) {
  const { machines, subagents } = parts.config.settings()
  const named = job.machine ?? (job.fork ? undefined : own.machines?.[0])
  const wanted = named ?? (await byDefault())
  if (!wanted || wanted === THIS_MACHINE) return undefined
  const names = Object.keys(machines)
  if (wanted !== ANY_MACHINE && !names.includes(wanted)) {
    const choice = names.length ? `Choose from: ${[...names, ANY_MACHINE].join(', ')}.` : 'The person has set up none.'
    throw new Refusal(`There is no machine "${wanted}". ${choice}`)
  }
  const obstacle =
    (own.external && 'An external agent runs only on this computer.') ||
    (!platform.canUseMachines && 'Other machines cannot be used from Windows.')
  if (wanted === ANY_MACHINE) return obstacle || !names.length ? undefined : [THIS_MACHINE, ...names]
  if (obstacle) throw new Refusal(`${obstacle} Go without machine.`)
  return [wanted]

  /** A default gives way to whatever ties a job to its caller's folder. */
  async function byDefault(): Promise<string | undefined> {
    if (own.external || job.isolation === 'none' || job.cwd !== undefined) return undefined
    // A command step is meant to act on that folder, and a reviewer reads the worktrees that its reports name.
    if (!job.isolation && (own.command !== undefined || (own.readOnly && job.reports?.length))) return undefined
    // The children of a run that is elsewhere share its copy, or get their own on the same machine.
    if (caller.machine && caller.machine.name !== THIS_MACHINE)
      return job.isolation || own.isolated ? caller.machine.name : undefined
    return subagents.machine && (await isRepository(parts, caller.root)) ? subagents.machine : undefined
  }
}

/** Those of the machines that the project may be sent to. One that was asked for by name must be. */
export async function permitted(requester: Requester, machines: string[]): Promise<string[]> {
  const allowed: string[] = []
  for (const name of machines) {
    try {
      if (name !== THIS_MACHINE) await authorize(requester, { tool: 'machine', kind: 'plain', subject: name })
      allowed.push(name)
    } catch (error) {
      if (machines.length === 1 || !(error instanceof Refusal)) throw error
    }
  }
  return allowed
}

/** For the description of a tool. Empty if there are none. */
export function listMachines(config: Config): string {
  const lines = Object.entries(config.settings().machines).map(
    ([name, { slots, description }]) =>
      `- ${name} (${slots} slots)${description ? `: ${oneLine(description, 160)}` : ''}`,
  )
  return lines.length ? `Machines:\n${lines.join('\n')}` : ''
}
