/* What Rust's standard library expects of Microsoft's C runtime, and MinGW's lacks. */

int _fltused;

/* A panic's type descriptor points at this table, and nothing reads it. */
const void *type_info_vtable __asm__("\"??_7type_info@@6B@\"");

__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms");
