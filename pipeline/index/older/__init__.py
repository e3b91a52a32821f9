"""Reading what earlier releases stored.

`format1` and `format2` describe bytes that are on users' disks, so they are frozen, and give plain
values. `upgrade` alone follows today's `Record`.
"""
