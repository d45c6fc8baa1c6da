# This script is the input of sh on the host. It is one command, so that sh has
# read all of it before more input is sent. It needs only POSIX's utilities.
#
# It says "system", and is told the hash and size of the program that suits.
# Unless it has that, it says "send" and reads it. It then says "stored" and
# becomes the agent, which says "ready".
{
	say() { printf '\n%s %s\n' @MARK@ "$*"; }
	size_of() { if [ -f "$1" ]; then echo $(($(wc -c <"$1"))); else echo 0; fi; }
	give_up() { rm -f "$part"; say failed "$root"; exit 1; }

	say system "$(uname -sm)"
	read -r hash size || exit 1
	root=${TRACEGAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracegap}/remote-$(id -u)
	program=$root/programs/$hash/tracegap
	part=$program.@MARK@
	# chmod fails on a folder that another user of a shared cache has put there.
	mkdir -p -m 700 "$root" && chmod 700 "$root" || give_up
	if [ "$(size_of "$program")" != "$size" ]; then
		mkdir -p "$root/programs/$hash" || give_up
		say send
		# A read from a pipe may be short, so dd is repeated. It never asks
		# for more reads than the missing bytes need, and so never hangs.
		have=0
		while [ "$have" -lt "$size" ]; do
			dd bs=32768 count=$(((size - have + 32767) / 32768)) 2>/dev/null >>"$part" || give_up
			before=$have have=$(size_of "$part")
			[ "$have" -gt "$before" ] || give_up
		done
		chmod 700 "$part" && mv -f "$part" "$program" || give_up
	fi
	say stored
	exec "$program" @AGENT@ "$root" @MARK@ @SILENCE@
}
