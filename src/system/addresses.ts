import { BlockList, isIP } from 'node:net'

const LOOPBACK = ['0.0.0.0/8', '127.0.0.0/8', '::/127']
const PRIVATE = [
  ...LOOPBACK,
  ...[
    '10.0.0.0/8',
    '100.64.0.0/10',
    '169.254.0.0/16',
    '172.16.0.0/12',
    '192.0.0.0/24',
    '192.168.0.0/16',
    '224.0.0.0/3',
  ],
  ...['::/96', '64:ff9b:1::/48', 'fc00::/7', 'fe80::/9', 'ff00::/8'],
]

const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4')

function within(ranges: string[]): (address: string) => boolean {
  let list: BlockList | undefined
  return (address) => {
    // Not at start-up, since Node takes milliseconds to compile its pattern for IPv6.
    list ??= listOf(ranges)
    return list.check(address, familyOf(address))
  }
}

function listOf(ranges: string[]): BlockList {
  const list = new BlockList()
  for (const [start = '', bits] of ranges.map((range) => range.split('/')))
    list.addSubnet(start, Number(bits), start.includes(':') ? 'ipv6' : 'ipv4')
  return list
}

/** Whether an address is this machine's loopback, or belongs to a private network or the local link. */
export const isPrivateAddress = within(PRIVATE)
const isLoopbackAddress = within(LOOPBACK)

export const isLoopback = (host: string) => host === 'localhost' || isLoopbackAddress(host)

/**
 * The one spelling of a name or address, so that a rule cannot be passed by another: lower case, no final dot, no brackets,
 * and IPv4 as four decimal numbers. Undefined if it is neither.
 */
export function plainHost(written: string): string | undefined {
  const host = URL.parse(`http://${isIP(written) === 6 ? `[${written}]` : written}`)?.hostname ?? ''
  const mapped = /^\[::ffff:(\w+):(\w+)\]$/.exec(host)
  if (mapped) return plainHost(`0x${mapped[1]}${mapped[2]?.padStart(4, '0')}`)
  if (host.startsWith('[')) return host.slice(1, -1)
  return /^[\w-]+(\.[\w-]+)*\.?$/.test(host) ? host.replace(/\.$/, '') : undefined
}

export function portOf({ port, protocol }: URL): number {
  return Number(port) || (protocol === 'https:' ? 443 : 80)
}
