import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { eventually, farHome, startHidden } from '../machines/far-side'
import { hasSshd } from '../support/needs'
import { writeFiles } from '../support/world'

export const slurmProblem =
  (!hasSshd() && 'no sshd can be set up') ||
  (!existsSync('/usr/sbin/slurmctld') && 'slurmctld, slurmd and slurm-client are not installed')

/** Slurm resolves no name unless there is an address besides loopback. The pair leads nowhere. */
const NETWORK =
  'hostname localhost && ip link set lo up && ip link add v0 type veth peer name v1 && ip addr add 192.0.2.1/24 dev v0 && ip link set v0 up && ip link set v1 up'

/** A cluster of one node in a network of its own. `bin` has its client programs. */
export async function startSlurm(world, cpus) {
  const far = farHome()
  const at = (name) => join(far.home, name)
  writeFiles(far.home, {
    'state/.keep': '',
    'spool/.keep': '',
    'slurm.conf': [
      ...['ClusterName=test', 'SlurmctldHost=localhost(127.0.0.1)', 'SlurmUser=root', 'MpiDefault=none'],
      ...['AuthType=auth/none', 'CredType=cred/none', 'ProctrackType=proctrack/linuxproc', 'TaskPlugin=task/none'],
      ...['SlurmdParameters=config_overrides', 'SelectType=select/cons_tres', 'SelectTypeParameters=CR_CPU'],
      ...['ReturnToService=2', `StateSaveLocation=${at('state')}`, `SlurmdSpoolDir=${at('spool')}`],
      ...[`SlurmctldPidFile=${at('ctld.pid')}`, `SlurmdPidFile=${at('d.pid')}`],
      `NodeName=localhost NodeAddr=127.0.0.1 CPUs=${cpus} State=UNKNOWN`,
      'PartitionName=main Nodes=ALL Default=YES State=UP\n',
    ].join('\n'),
  })
  const env = { SLURM_CONF: at('slurm.conf') }
  const daemons = startHidden(world, ['sh', '-c', 'slurmctld -D & slurmd -D -N localhost & wait'], {
    env,
    flags: ['-n', '-u'],
    first: NETWORK,
  })
  for (const name of ['srun', 'squeue', 'scancel', 'sinfo']) {
    const script = `#!/bin/sh\nSLURM_CONF=${env.SLURM_CONF} exec nsenter -t ${daemons.pid} -n -u /usr/bin/${name} "$@"\n`
    writeFiles(far.home, { [`bin/${name}`]: script })
    execFileSync('chmod', ['+x', at(`bin/${name}`)])
  }
  const run = (name, ...args) =>
    execFileSync(at(`bin/${name}`), args, { env: world.env, encoding: 'utf8', stdio: 'pipe' }).trim()
  await eventually(() => expect(daemons.log).toContain('slurmd version'))
  await eventually(() => expect(run('sinfo', '-h', '-o', '%t'), daemons.log).toBe('idle'))
  return {
    ...far,
    run,
    bin: at('bin'),
    machine: { slurm: [], node: far.node },
    states: () => run('squeue', '-h', '-o', '%T').split('\n').filter(Boolean).sort(),
  }
}
