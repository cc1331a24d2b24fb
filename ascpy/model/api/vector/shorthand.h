// Abbreviations for the headers of the vector API. api.h removes them again, so no kernel sees
// them.
#define ASCPY_TAKES(Name, T, types) \
    static_assert(Takes<T>(types), #Name " does not take this element type in this form")

#define ASCPY_HOLDS(Name, T, R, types) \
    static_assert(Holds<T, R>(types),  \
                  "Reg::" #Name        \
                  " does not take this element type, or its type argument is not the register's")
