import { Refusal } from '../../protocol/errors'

const ARCHITECTURES: Partial<Record<NodeJS.Architecture, { audit: number; socket: number; socketpair: number }>> = {
  x64: { audit: 0xc000003e, socket: 41, socketpair: 53 },
  arm64: { audit: 0xc00000b7, socket: 198, socketpair: 199 },
}
const IO_URING_SETUP = 425
const X32_CALLS = 0x40000000
const AF_UNIX = 1
/** Set in SOCK_DGRAM and SOCK_RAW, whose sockets can send to any address even when made as a pair. */
const DATAGRAM_BIT = 2

// Classic BPF, and the offsets of the fields of `seccomp_data`.
const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06]
const [CALL, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24]
const [ALLOW, FAIL_WITH_EPERM] = [0x7fff0000, 0x00050001]

type Target = 'next' | 'allow' | 'deny' | 'pair'
type Instruction = [code: number, value: number, ifTrue?: Target, ifFalse?: Target]

/**
 * A seccomp program that refuses Unix sockets, apart from the connected pairs that programs use as pipes. A read-only
 * mount does not stop a connection, and an SSH agent or Docker would do for a command whatever the sandbox forbids.
 */
export function unixSocketFilter(): Buffer {
  const calls = ARCHITECTURES[process.arch]
  if (!calls) throw new Refusal(`Offshoot has no sandbox for ${process.arch} processors.`)
  const program: Instruction[] = [
    [LOAD, ARCHITECTURE],
    [IF_EQUAL, calls.audit, 'next', 'deny'],
    [LOAD, CALL],
    [IF_AT_LEAST, X32_CALLS, 'deny'],
    // A ring can make sockets without the system call.
    [IF_EQUAL, IO_URING_SETUP, 'deny'],
    [IF_EQUAL, calls.socket, 'next', 'pair'],
    [LOAD, FIRST_ARGUMENT],
    [IF_EQUAL, AF_UNIX, 'deny', 'allow'],
    [IF_EQUAL, calls.socketpair, 'next', 'allow'],
    [LOAD, SECOND_ARGUMENT],
    [IF_ANY_BIT, DATAGRAM_BIT, 'deny', 'allow'],
    [RETURN, ALLOW],
    [RETURN, FAIL_WITH_EPERM],
  ]
  const positions = { pair: program.length - 5, allow: program.length - 2, deny: program.length - 1 }
  const bytes = Buffer.alloc(program.length * 8)
  for (const [index, [code, value, ifTrue, ifFalse]] of program.entries()) {
    const jump = (target: Target = 'next') => (target === 'next' ? 0 : positions[target] - index - 1)
    bytes.writeUInt16LE(code, index * 8)
    bytes.set([jump(ifTrue), jump(ifFalse)], index * 8 + 2)
    bytes.writeUInt32LE(value, index * 8 + 4)
  }
  return bytes
}
