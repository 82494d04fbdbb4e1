// Runs any elementwise routine from its bytecode, one whole vector an instruction.
// codegen/bytecode/assembler.py lays out the program and fills in the cases. steps.cl has the kernel.

typedef union { $members int mask_; } xp_register;
typedef struct { ulong words[XP_WORDS]; } xp_arguments;

#define D registers[code[1]]
#define A registers[code[2]]
#define B registers[code[3]]
#define C registers[code[4]]

// A program with too many words for an argument has them in a buffer.
#define WORD(i) (spilled ? spilled[i] : words[i])

// For a load or store, code[2] is the operand, code[3] the part and code[4] the parts. The
// registers of a mask and of jumps follow, or -1 for no jumps.
#define PLACE(S) (global S *)memory[buffers[code[2]]], at[code[2]] * code[4] + code[3], \
    steps[code[2]] * code[4], n
#define LANES registers[code[5]].mask_
#define JUMPS (code[6] < 0 ? (XP_VECTOR(long))(0) : registers[code[6]].long_ * code[4])

// Given a pointer to a kernel's argument, each of a GPU's work-items would make its own copy.
#if XP_HAS_WINDOW
#define XP_WORDS_SPACE local
#else
#define XP_WORDS_SPACE
#endif

XP_OUTLINE void xp_run(global const long *program, global uchar **memory,
                       XP_WORDS_SPACE const ulong *words, global const ulong *spilled, long slot) {
    const int rank = program[0], count = program[1], length = program[2];
    global const long *shape = program + 5, *offsets = shape + rank, *views = offsets + count;
    global const long *buffers = views + count, *limits = buffers + count;
    global const long *strides = limits + count, *steps = strides + (rank - 1) * count;
    global const long *code = steps + count;

    const long columns = (shape[rank - 1] + XP_WIDTH - 1) / XP_WIDTH;
    long rest = rank > 1 ? slot / columns : 0, at[XP_OPERANDS];
    const long first = (slot - rest * columns) * XP_WIDTH;
    const int n = min((long)XP_WIDTH, shape[rank - 1] - first);
    _Pragma("unroll 1") for (int i = 0; i < count; i++)
        at[i] = offsets[i] + (views[i] < 0 ? 0 : as_long(WORD(views[i]))) + first * steps[i];
    for (int axis = rank - 2; axis >= 0; axis--) {
        const long index = rest % shape[axis];
        rest /= shape[axis];
        _Pragma("unroll 1") for (int i = 0; i < count; i++)
            at[i] += index * strides[axis * count + i];
    }

    xp_register registers[XP_REGISTERS];
    for (int i = 0; i < length; i++, code += XP_FIELDS) {
        const int opcode = code[0];
$switch
    }
}
